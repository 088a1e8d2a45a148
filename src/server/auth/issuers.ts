import type { AuthRules, IssuerRules } from "./settings.ts";

/** An issuer is a URL with no fragment, so two issuers can't give the same id. */
export function issuedId(issuer: string, subject: string): string {
  return `${issuer}#${subject}`;
}

export function isIssuedId(id: string): boolean {
  return /^https?:\/\/.*#/.test(id);
}

export function issuerOf({ issuers }: AuthRules, id: string): IssuerRules | undefined {
  return issuers.find(({ issuer }) => id.startsWith(issuedId(issuer, "")));
}

/** Entra has two addresses for one directory, and Okta one for each authorisation server of an organisation. */
function directoryOf(issuer: string): string {
  const entra = /^https:\/\/(?:sts\.windows\.net|login\.microsoftonline\.com)\/([\da-f-]{36})\//.exec(issuer);
  const okta = /^https:\/\/([\w-]+\.okta(?:preview|-emea)?\.com)(?:\/|$)/.exec(issuer);
  return (entra ?? okta)?.[1] ?? issuer;
}

/** The issuer under whose name this one's people are filed: itself, unless it shares its people with another. */
export function homeIssuer({ issuers }: AuthRules, { issuer, samePeopleAs, tenant }: IssuerRules): string {
  const shared = issuers.filter((each) => each.tenant === tenant && directoryOf(each.issuer) === directoryOf(issuer));
  // Sorted, so that the order in the config changes nobody's id.
  return samePeopleAs ?? shared.map((each) => each.issuer).sort()[0] ?? issuer;
}
