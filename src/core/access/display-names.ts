import type { Approval } from "../model/api.ts";
import { displayNameOf } from "../model/principal.ts";
import type { Localized } from "../model/text/language.ts";
import type { DisplayNames } from "../model/text/reader.ts";
import type { Catalogue } from "../tools/registry.ts";
import { type AccessServices, findPrincipal } from "./identity.ts";

type Mentions = { editor?: string; tool?: string; tools?: string[] };

/** What the people, roles and tools in an approval are called now. A person who can't be looked up has only their id. */
export async function displayNamesIn(
  services: AccessServices & { registry: Catalogue },
  approval: Approval,
): Promise<Required<DisplayNames>> {
  const { requester, delegate, signatures, requirements, approvedBefore, yourTurn, preview } = approval;
  const mentions = [...preview.notes, ...preview.origins].map(({ phrase }): Mentions => phrase?.values ?? {});
  const signers = requirements.flatMap((each) => [each, each.escalate?.to]);
  const ids = [
    ...[requester, delegate, approvedBefore, yourTurn?.for],
    ...signatures.flatMap((each) => [each.by, each.for]),
    ...signers.map((each) => each?.people),
    ...mentions.map(({ editor }) => editor),
  ];
  const people = [...new Set(ids.flatMap((id) => id ?? []))].map(async (id): Promise<[string, Localized]> => {
    const principal = await findPrincipal(services, id).catch(() => undefined);
    return [id, displayNameOf(principal ?? { id })];
  });
  const tools = [
    ...mentions.flatMap(({ tool, tools }) => [tool, tools]),
    ...preview.origins.map(({ source }) => source),
  ];
  const titled = tools
    .flatMap((name) => name ?? [])
    .map((name) => [name, services.registry.get(name)?.definition.title ?? name]);
  return {
    people: Object.fromEntries(await Promise.all(people)),
    roles: services.host.roleNames ?? {},
    tools: Object.fromEntries(titled),
  };
}
