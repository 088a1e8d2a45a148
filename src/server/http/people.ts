import type { Kernel } from "../../core/kernel.ts";
import type { Principal } from "../../core/model/principal.ts";
import { displayNameOf } from "../../core/model/principal.ts";
import { localize } from "../../core/model/text/language.ts";
import type { Person } from "./wire.ts";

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
