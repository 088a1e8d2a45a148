import type { Change } from "../change-feed.ts";
import { eventStream } from "../event-stream.ts";
import { type Route, type RouteInput, route } from "../route.ts";
import type { LiveEvent } from "../wire.ts";

/** A reader who falls this far behind is told to read their lists again. */
const mostQueued = 1000;

/** The actor checks the reader's rights as they are now, not as they were when the stream began. */
async function eventFor(
  { visitor, service, request, address }: RouteInput,
  { type, id }: Change,
): Promise<LiveEvent | undefined> {
  if (type === "definitions")
    return (await service.visitors.identify(request, address)).administers ? { type } : undefined;
  if (type === "call") {
    const call = await visitor.actor.inspect(id);
    return call && { type, call };
  }
  const run = await visitor.actor.getRun(id);
  if (!run) return undefined;
  const { text: _text, output: _output, outcomes: _outcomes, steps: _steps, ...summary } = run;
  return { type, run: summary };
}

async function* liveEvents(input: RouteInput, signal: AbortSignal): AsyncGenerator<LiveEvent> {
  const { person, principal } = input.visitor;
  const { access } = input.service.kernel;
  const queued = new Map<string, Change>();
  let isBehind = true;
  let wake = (): void => {};

  signal.addEventListener("abort", () => wake());
  await input.service.feed.subscribe((change) => {
    const concerns =
      change.type === "definitions" ||
      access.owns(person, change) ||
      access.operates(person, change) ||
      (change.wasHeld && change.tenant === (principal.tenant ?? ""));
    if (!concerns) return;
    if (queued.set(change.id, change).size > mostQueued) {
      queued.clear();
      isBehind = true;
    }
    wake();
  }, signal);

  while (!signal.aborted) {
    const [change] = queued.values();
    if (isBehind) {
      isBehind = false;
      yield { type: "ready" };
    } else if (change) {
      queued.delete(change.id);
      const event = await eventFor(input, change);
      if (event) yield event;
    } else {
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
    }
  }
}

export const liveRoute: Route = route(
  {
    name: "streamChanges",
    method: "GET",
    path: "/api/events",
    summary: 'Changes to the calls and runs that you may read. Nothing is replayed: read lists again on "ready".',
    produces: "text/event-stream",
  },
  (input) => eventStream(input, (signal) => liveEvents(input, signal)),
);
