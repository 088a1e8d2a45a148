import { createContext, use } from "react";
import { api } from "../api/client.ts";
import { queryClient, sessionKey } from "../api/queries.ts";
import type { Session } from "../api/wire.ts";
import { type Action, useAction } from "../parts/action.tsx";
import { useName } from "../text/reader.ts";

export type SignedIn = Session & { user: NonNullable<Session["user"]> };

export const SessionContext = createContext<SignedIn | undefined>(undefined);

/** Each person's `name` is in the reader's language. */
export function useSession(): SignedIn {
  const session = use(SessionContext) as SignedIn;
  const nameOf = useName();
  const people = session.people?.map((person) => ({ ...person, name: nameOf(person) }));
  return { ...session, user: { ...session.user, name: nameOf(session.user) }, people };
}

/** Becomes another of a demonstration's people, and goes to a page of theirs. */
export function useSwitch(): Action<{ principal: string; to: string }, void> {
  return useAction(async ({ principal, to }) => {
    const session = await api("POST api/session/switch", { body: { principal } });
    location.hash = to;
    queryClient.setQueryData(sessionKey, session);
    // A read that crossed the switch was answered for the wrong person.
    queryClient.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== sessionKey[0] });
  });
}

/** The page that the address asks for, also after a failed sign-in. */
export function wantedHash(): string | undefined {
  const { hash } = location;
  const wanted = hash.startsWith("#/sign-in") ? new URLSearchParams(hash.split("?")[1]).get("next") : hash.slice(1);
  return wanted && wanted !== "/" ? `#${wanted}` : undefined;
}

/** Signs in at a provider and comes back to this page. `fresh` makes the provider ask again who it is. */
export function signInUrl(provider: Session["providers"][number], { fresh = false } = {}): string {
  const next = wantedHash() ?? "#/";
  return `${provider.url}&next=${encodeURIComponent(next)}${fresh ? "&fresh=1" : ""}`;
}
