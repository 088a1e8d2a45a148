import { allowanceOf } from "./admission.ts";
import { causeOf } from "./log.ts";
import { problemOf } from "./problem.ts";
import type { RouteInput } from "./route.ts";

const heartbeatMs = 15_000;
/** A busy stream checks its credential again this often, and a quiet one before each event. */
const recheckMs = 250;
const encoder = new TextEncoder();

interface StreamedEvent {
  type: string;
  cursor?: string;
}

function frame(event: StreamedEvent): Uint8Array {
  const id = event.cursor ? `id: ${event.cursor}\n` : "";
  return encoder.encode(`event: ${event.type}\n${id}data: ${JSON.stringify(event)}\n\n`);
}

/**
 * Serves events until they end, the reader leaves, the credential stops being valid or the server drains. The source
 * is read only as fast as the reader takes it. If its first read throws, that is the response, with its own status.
 */
export async function eventStream(
  { service, request, address, visitor }: RouteInput,
  source: (signal: AbortSignal) => AsyncIterable<StreamedEvent>,
): Promise<Response> {
  const release = service.quotas.stream(allowanceOf(visitor));
  const ended = new AbortController();
  const end = (): void => ended.abort();
  const causes = [request.signal, service.draining];
  for (const cause of causes) cause.addEventListener("abort", end);
  const events = source(ended.signal)[Symbol.asyncIterator]();
  ended.signal.addEventListener("abort", () => {
    release();
    for (const cause of causes) cause.removeEventListener("abort", end);
    events.return?.().catch(() => {});
  });
  if (causes.some(({ aborted }) => aborted)) end();

  let next: Promise<IteratorResult<StreamedEvent>> | undefined = events.next();
  let checkedAt = performance.now();

  /** Gives nothing when it is time for a heartbeat. */
  async function read(): Promise<IteratorResult<StreamedEvent> | undefined> {
    next ??= events.next();
    let timer: NodeJS.Timeout | undefined;
    const quiet = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => resolve(undefined), heartbeatMs);
    });
    const result = await Promise.race([next, quiet]).finally(() => clearTimeout(timer));
    if (result) next = undefined;
    if (!result?.done && performance.now() - checkedAt > recheckMs) {
      await service.visitors.identify(request, address);
      checkedAt = performance.now();
    }
    return result;
  }

  let first: ReturnType<typeof read> | undefined = read();
  await first.catch((error) => {
    end();
    throw error;
  });

  let cancelled = false;
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const reading = first ?? read();
      first = undefined;
      try {
        const result = await reading;
        if (cancelled) return;
        if (!result?.done) return controller.enqueue(result ? frame(result.value) : encoder.encode(":\n\n"));
      } catch (error) {
        if (cancelled) return;
        const problem = problemOf(error);
        if (problem.cause) service.log.error({ cause: causeOf(problem.cause) }, "an event stream failed");
        controller.enqueue(frame({ type: "problem", ...{ error: problem.details } }));
      }
      end();
      controller.close();
    },
    cancel() {
      cancelled = true;
      end();
    },
  });
  return new Response(body, { headers: { "content-type": "text/event-stream", "x-accel-buffering": "no" } });
}
