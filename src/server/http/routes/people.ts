import type { Kernel } from "../../../core/kernel.ts";
import type { Principal } from "../../../core/principal.ts";
import type { Person } from "../wire.ts";

export function personOf({ id, attributes }: Principal): Person {
  return { id, name: typeof attributes?.name === "string" ? attributes.name : id };
}

/** Looks each person up once for a request. Someone who has left, or can't be looked up now, goes by their id. */
export function peopleOf(kernel: Kernel): (id: string) => Promise<Person> {
  const known = new Map<string, Promise<Person>>();
  return (id) => {
    const person = known.get(id) ?? kernel.principal(id).then((principal) => personOf(principal ?? { id }), () => personOf({ id }));
    known.set(id, person);
    return person;
  };
}
