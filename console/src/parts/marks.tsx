import { CircleCheck, Info, ShieldAlert, TriangleAlert } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import type { CallState, Effect, RunStatus } from "../api/wire.ts";
import { useFormat, useText } from "../text/index.ts";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

export const tones: Record<CallState | RunStatus, Tone> = {
  checking: "info",
  held: "warn",
  ready: "info",
  running: "info",
  unknown: "warn",
  errored: "warn",
  succeeded: "good",
  failed: "bad",
  denied: "bad",
  expired: "plain",
  cancelled: "plain",
  repeated: "info",
  waiting: "warn",
  completed: "good",
  stopped: "plain",
};

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}

export function StateBadge({ state }: { state: CallState | RunStatus }): ReactNode {
  return <span className={`badge dotted ${tones[state]}`}>{useText().callStates[state]}</span>;
}

export function EffectBadge({ effect }: { effect: Effect }): ReactNode {
  return <span className={`badge outlined ${effect}`}>{useText().effects[effect]}</span>;
}

const noticeIcons = { good: CircleCheck, warn: TriangleAlert, bad: ShieldAlert, info: Info, plain: Info };

export function Notice(props: { tone: Tone; title: string; alert?: boolean; children?: ReactNode }): ReactNode {
  const Icon = noticeIcons[props.tone];
  return (
    <div className={`notice ${props.tone}`} role={props.alert ? "alert" : undefined}>
      <Icon />
      <div>
        <strong>{props.title}</strong>
        {props.children}
      </div>
    </div>
  );
}

export function Avatar({ name }: { name: string }): ReactNode {
  const initials = name.split(/\s+/, 2).map((word) => [...word][0]);
  return (
    <span className="avatar" aria-hidden>
      {initials.join("").toUpperCase()}
    </span>
  );
}

export function useNow(everyMs: number): number {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

export function Ago({ at }: { at: string }): ReactNode {
  const format = useFormat();
  return (
    <time dateTime={at} title={format.moment(at)}>
      {format.ago(useNow(15_000) - Date.parse(at))}
    </time>
  );
}
