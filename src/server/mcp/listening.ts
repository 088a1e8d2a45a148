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

/** Leaves in the filter only the resources that the visitor may read, and watches them. */
export async function narrowFilter(
  gateway: Gateway,
  { identity }: Visitor,
  filter: { resourceSubscriptions: unknown[] },
): Promise<string[]> {
  const watched = await principalOf({ gateway, identity }).then(
    (principal) => watchResources(gateway, principal, filter.resourceSubscriptions),
    () => [],
  );
  filter.resourceSubscriptions = watched;
  return watched;
}
