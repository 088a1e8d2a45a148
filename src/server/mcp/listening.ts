import { setMaxListeners } from "node:events";
import { isRecord } from "../../core/model/json.ts";
import { type Gateway, principalOf, type Visitor } from "./gateway.ts";
import { watchResources } from "./resources.ts";

/** The filter of a `subscriptions/listen` request that names resources. The SDK answers these itself. */
export function resourceFilterOf(message: unknown): { resourceSubscriptions: unknown[] } | undefined {
  if (!isRecord(message) || message.method !== "subscriptions/listen" || !isRecord(message.params)) return undefined;
  const filter = message.params.notifications;
  return isRecord(filter) && Array.isArray(filter.resourceSubscriptions)
    ? (filter as { resourceSubscriptions: unknown[] })
    : undefined;
}

/** Leaves in the filter only the resources that the visitor may read, and watches them until `until` aborts. */
export async function narrowFilter(
  gateway: Gateway,
  { identity }: Visitor,
  filter: { resourceSubscriptions: unknown[] },
  until?: AbortSignal,
): Promise<string[]> {
  const watched = await principalOf({ gateway, identity }).then(
    (principal) => watchResources(gateway, principal, filter.resourceSubscriptions, until),
    () => [],
  );
  filter.resourceSubscriptions = watched;
  return watched;
}

/** Gives `listen` a signal that aborts when its response ends or the client leaves. */
export async function whileListening(
  request: Request,
  listen: (ended: AbortSignal) => Promise<Response>,
): Promise<Response> {
  const ended = new AbortController();
  const end = (): void => ended.abort();
  // Each watched resource listens for it.
  setMaxListeners(0, ended.signal);
  request.signal.addEventListener("abort", end);
  if (request.signal.aborted) end();
  let response: Response | undefined;
  try {
    response = await listen(ended.signal);
  } finally {
    if (!response?.body) end();
  }
  if (!response.body) return response;
  const { readable, writable } = new TransformStream();
  response.body.pipeTo(writable).then(end, end);
  return new Response(readable, response);
}
