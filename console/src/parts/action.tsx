import { useMutation } from "@tanstack/react-query";
import { X } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { useText } from "../text/index.ts";
import { Notice } from "./marks.tsx";
import { sharedState } from "./shared-state.ts";
import { Refused } from "./states.tsx";

const doneShownMs = 5000;

/** The result of the last action. A live change may remove the button that started it, so it is shown apart. */
const lastReport = sharedState<{ done: string } | { error: Error } | undefined>(undefined);

export interface Action<Given, Result> {
  /** Does nothing while it is under way, so a double click is one request. */
  start(given: Given): void;
  isPending: boolean;
  error: Error | null;
  result: Result | undefined;
}

/**
 * Every change that the console asks for goes through this. Success is reported as `done`, and failure always:
 * with `inPlace` by the caller, which shows `error`, for as long as that is on the page.
 */
export function useAction<Result, Given = void>(
  run: (given: Given) => Promise<Result>,
  { done, inPlace = false }: { done?: string; inPlace?: boolean } = {},
): Action<Given, Result> {
  // React may not have drawn the first click when the second comes.
  const isUnderWay = useRef(false);
  const isShown = useRef(false);
  useEffect(() => {
    isShown.current = true;
    return () => {
      isShown.current = false;
    };
  }, []);
  const { mutate, isPending, error, data } = useMutation({
    mutationFn: run,
    onSettled(_, failure) {
      isUnderWay.current = false;
      if (!failure) lastReport.set(done ? { done } : undefined);
      else if (!inPlace || !isShown.current) lastReport.set({ error: failure });
    },
  });
  function start(given: Given): void {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    lastReport.set(undefined);
    mutate(given);
  }
  return { start, isPending, error, result: data };
}

/** A failure stays until it is closed, or the next action starts. */
export function Report(): ReactNode {
  const t = useText();
  const report = lastReport.use();
  useEffect(() => {
    if (!report || "error" in report) return;
    const timer = setTimeout(() => lastReport.set(undefined), doneShownMs);
    return () => clearTimeout(timer);
  }, [report]);
  return (
    <div className="report" role="status">
      {report && "done" in report && <Notice tone="good" title={report.done} />}
      {report && "error" in report && (
        <>
          <Refused error={report.error} />
          <button
            type="button"
            className="button quiet icon"
            aria-label={t.states.close}
            onClick={() => lastReport.set(undefined)}
          >
            <X />
          </button>
        </>
      )}
    </div>
  );
}
