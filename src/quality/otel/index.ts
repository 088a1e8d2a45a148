import {
  type Context,
  context,
  ROOT_CONTEXT,
  type Span,
  SpanStatusCode,
  type TracerProvider,
  trace,
} from "@opentelemetry/api";
import type { Call } from "../../core/model/call.ts";
import { nameOf } from "../../core/model/digest.ts";
import type { JournalBodies } from "../../core/model/journal.ts";
import { isOpen } from "../../core/model/states.ts";
import type { Entry } from "../../core/model/store.ts";
import type { Runtime } from "../../runtime/contract.ts";
import { internalsOf } from "../../runtime/internals.ts";
import { chatSpan, type RunSubject, runSpan, type SpanFacts, toolSpan } from "./spans.ts";

export interface InstrumentOptions {
  /** Default: the globally registered provider. */
  tracerProvider?: TracerProvider;
  /** Adds arguments, results and the model's text, cleared of secrets. Default false. */
  captureContent?: boolean;
}

/** A stretch of work on a run, up to its next wait. */
interface Pass {
  run: RunSubject;
  startedAt: number;
  within: Context;
  responses: Set<string>;
}

type ResponseEntry = Omit<Entry<JournalBodies["response"]>, "sequence">;

/** Past this many waiting calls and runs, the oldest go on in a new trace. */
const mostRemembered = 10_000;

/**
 * Reports this process's work as OpenTelemetry spans, by the GenAI conventions. A span never stays open across a wait:
 * a held call has one span up to the hold, and another when it runs. Returns a function that stops it.
 */
export function instrument(runtime: Runtime, options: InstrumentOptions = {}): () => void {
  const { kernel, runs } = internalsOf(runtime);
  const { tracerProvider = trace.getTracerProvider(), captureContent = false } = options;
  const tracer = tracerProvider.getTracer("countersign");
  /** The runs being worked on, by their turn's key. */
  const passes = new Map<string, Pass>();
  /** The trace in which each waiting call or run began, so that its later spans join it. */
  const origins = new Map<string, Context>();

  function start({ name, kind, attributes }: SpanFacts, startedAt: number, parent: Context): Span {
    return tracer.startSpan(name, { kind, attributes, startTime: new Date(startedAt) }, parent);
  }

  function end(span: Span, error: string | undefined, endedAt: number): void {
    if (error) span.setAttribute("error.type", error).setStatus({ code: SpanStatusCode.ERROR });
    span.end(new Date(endedAt));
  }

  function remember(id: string, span: Span, isWaiting: boolean): void {
    if (!isWaiting) origins.delete(id);
    else if (!origins.has(id)) origins.set(id, trace.setSpanContext(ROOT_CONTEXT, span.spanContext()));
    if (origins.size > mostRemembered) origins.delete(origins.keys().next().value as string);
  }

  /** A response is journalled again when a run resumes at it, and its tokens must not be counted twice. */
  async function traceResponse(pass: Pass, { stream, turn, at, body }: ResponseEntry): Promise<void> {
    if (pass.responses.has(body.key)) return;
    const mayBeResumed = pass.responses.size === 0 && body.calls > 0;
    pass.responses.add(body.key);
    const [call] = mayBeResumed
      ? await kernel.store.findCalls({ stream, turnKey: turn, response: body.key, limit: 1 })
      : [];
    if (call && call.createdAt < pass.startedAt) return;
    end(start(chatSpan(body, pass.run, captureContent), at - (body.latencyMs ?? 0), pass.within), undefined, at);
  }

  const stops = [
    runs.observePasses((run) => {
      const startedAt = kernel.clock.now();
      const span = start(runSpan(run), startedAt, origins.get(run.runId) ?? context.active());
      passes.set(nameOf(run.runId), {
        run,
        startedAt,
        within: trace.setSpan(ROOT_CONTEXT, span),
        responses: new Set(),
      });
      return ({ status, reason }) => {
        passes.delete(nameOf(run.runId));
        remember(run.runId, span, status === "waiting" || status === "running");
        span.setAttributes({ "countersign.run.status": status, "countersign.run.reason": reason });
        end(span, status === "failed" ? (reason ?? "error") : undefined, kernel.clock.now());
      };
    }),

    kernel.afterAppend((entry) => {
      // In the host's own loop the request to the model is the host's to trace.
      const pass = entry.kind === "response" ? passes.get(entry.turn ?? "") : undefined;
      if (pass) kernel.track(traceResponse(pass, entry as ResponseEntry)).catch((error) => kernel.report(error));
    }),

    kernel.afterCommit((call, before) => {
      const isAtRest = !isOpen(call.state) || call.state === "held" || call.state === "unknown";
      if (!isAtRest || call.state === before?.state) return;
      const now = kernel.clock.now();
      const resumedAt = resumption(call, before, now);
      // Background work runs in the context of whichever request last woke it, which is not this call's.
      const ambient = resumedAt === undefined ? context.active() : ROOT_CONTEXT;
      const parent = origins.get(call.id) ?? passes.get(call.turnKey)?.within ?? ambient;
      const facts = toolSpan(call, kernel.tools.get(call.tool)?.definition.description, captureContent);
      const span = start(facts, resumedAt ?? call.createdAt, parent);
      for (const [index, { startedAt, end: ending }] of call.attempts.entries()) {
        if (startedAt < (resumedAt ?? 0)) continue;
        span.addEvent("countersign.attempt", { attempt: index + 1, end: ending }, new Date(startedAt));
      }
      remember(call.id, span, isOpen(call.state));
      end(span, facts.error, now);
    }),
  ];
  return () => {
    for (const stop of stops) stop();
  };
}

/** When the work that has just ended began, if the call had waited before it. */
function resumption(call: Call, before: Call | undefined, now: number): number | undefined {
  if (before?.state === "held" || before?.state === "unknown") return now;
  if (before?.doubt) return call.attempts.at(-1)?.startedAt;
  return before?.approval ? (before.approval.decidedAt ?? now) : undefined;
}
