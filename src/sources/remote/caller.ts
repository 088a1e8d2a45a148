import type { Awaitable } from "../../core/model/json.ts";
import type { Principal } from "../../core/model/principal.ts";
import type { Credentials } from "../../core/model/tool.ts";

/** Whom a request to another system is made for. */
export interface Caller {
  principal: Principal;
  delegate?: string;
  credentials?: Credentials;
  idempotencyKey?: string;
}

/** The headers, or for a child process the variables, that sign one caller in. They override the shared ones. */
export type Authenticate = (caller: Caller) => Awaitable<Record<string, string> | undefined>;

/** Values are percent-encoded, since an id may hold any character and a header may not. */
export function callerHeaders({ principal, delegate, idempotencyKey }: Caller): Record<string, string> {
  return {
    "countersign-principal": encodeURIComponent(principal.id),
    ...(principal.tenant && { "countersign-tenant": encodeURIComponent(principal.tenant) }),
    ...(principal.roles?.length && { "countersign-roles": principal.roles.map(encodeURIComponent).join(",") }),
    ...(delegate && { "countersign-delegate": encodeURIComponent(delegate) }),
    ...(idempotencyKey && { "idempotency-key": idempotencyKey }),
  };
}

/** Later sets win, whatever the case of their names. */
export function mergeHeaders(...sets: (Record<string, string> | undefined)[]): Record<string, string> {
  const entries = sets.flatMap((set) => Object.entries(set ?? {}));
  return Object.fromEntries(entries.map(([name, value]) => [name.toLowerCase(), value]));
}
