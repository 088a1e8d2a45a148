import type { Kernel } from "../../core/kernel.ts";
import type { Principal } from "../../core/model/principal.ts";
import { displayNameOf } from "../../core/model/principal.ts";
import { localize } from "../../core/model/text/language.ts";
import type { Person, Trace } from "./wire.ts";

export function personOf(principal: Principal): Person {
  const name = displayNameOf(principal);
  return { id: principal.id, name: localize(name, "en"), ...(typeof name !== "string" && { names: name }) };
}

/** Looks each person up once, to show them. Someone who has left, or can't be looked up now, has only their id. */
export function principalsOf(kernel: Kernel): (id: string) => Promise<Principal> {
  const known = new Map<string, Promise<Principal>>();
  return (id) => {
    const principal =
      known.get(id) ??
      kernel.principal(id).then(
        (found) => found ?? { id },
        () => ({ id }),
      );
    known.set(id, principal);
    return principal;
  };
}

/** Those of these ids that are people of the visitor's own tenant. Any other id is shown as it is. */
export async function peopleAmong(
  principalOf: (id: string) => Promise<Principal>,
  { principal: { tenant = "" } }: { principal: Principal },
  ids: readonly (string | undefined)[],
): Promise<Person[]> {
  const found = await Promise.all([...new Set(ids)].flatMap((id) => (id === undefined ? [] : principalOf(id))));
  return found.filter((each) => (each.tenant ?? "") === tenant).map(personOf);
}

/** A trace, with the names of those who acted in it. */
export async function withPeople(
  kernel: Kernel,
  visitor: { principal: Principal },
  trace: Trace,
): Promise<Trace & { people: Person[] }> {
  const events = trace.turns.flatMap(({ steps }) => steps.flatMap(({ calls }) => calls.flatMap((call) => call.events)));
  // The command line's operator is an account on a machine, and no principal.
  const ids = events.map(({ by, operator }) => (operator ? undefined : by));
  return { ...trace, people: await peopleAmong(principalsOf(kernel), visitor, ids) };
}
