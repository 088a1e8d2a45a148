import { nameOf } from "./digest.ts";

/** The key in `Call.awaited` for anyone who has this role in this tenant. */
export function awaitedRole(tenant: string, role: string): string {
  return nameOf("role", tenant, role);
}

/** The key in `Call.awaited` for one person. */
export function awaitedPerson(tenant: string, id: string): string {
  return nameOf("person", tenant, id);
}
