import { refuse } from "../../core/model/errors.ts";
import type { Principal } from "../../core/model/principal.ts";
import { say } from "../../core/model/text/phrase.ts";
import type { Credentials } from "../../core/model/tool.ts";
import { kindOfName, mayNameSecret } from "../../core/results/secret-names.ts";
import type { Authenticate } from "../../sources/remote/caller.ts";
import type { Connector } from "../connections/connector.ts";
import type { RemoteSourceSettings } from "./settings.ts";

type Values = Record<string, string>;

function personal({ credentials }: RemoteSourceSettings, { id, tenant }: Principal): Values | undefined {
  if (!credentials) return undefined;
  if (Object.hasOwn(credentials.principals, id)) return credentials.principals[id];
  return tenant !== undefined && Object.hasOwn(credentials.tenants, tenant) ? credentials.tenants[tenant] : undefined;
}

/** Marks, among an attempt's credentials, those that are to be sent. The others are there to be removed from results. */
const headerMark = "header:";

export function authenticatorFor(settings: RemoteSourceSettings, connector?: Connector): Authenticate | undefined {
  const given = givenCredentials(settings);
  return connector
    ? async (caller) => ({ ...(await given?.(caller)), ...(await connector.authenticate(caller)) })
    : given;
}

function givenCredentials(settings: RemoteSourceSettings): Authenticate | undefined {
  if (!settings.credentials && !("openapi" in settings)) return undefined;
  return ({ principal, credentials = {} }) => {
    const marked = Object.entries(credentials).filter(([name]) => name.startsWith(headerMark));
    const fromModule = Object.fromEntries(marked.map(([name, value]) => [name.slice(headerMark.length), value]));
    const values = personal(settings, principal);
    if (marked.length > 0) return { ...values, ...fromModule };
    if (values || settings.credentials?.otherwise !== "refuse") return values;
    throw refuse("FORBIDDEN", say("no_credentials"));
  };
}

function withoutScheme(value: string): string {
  return value.replace(/^(Bearer|Basic|Token) +/i, "");
}

/**
 * Those of a module's credentials that are headers for this REST source. The same function serves the module's own
 * tools, and a database password that it returns for every tool must not go to another company's API.
 */
export function moduleHeaders(headers: Values, given: Credentials | undefined): Credentials {
  const listed = Object.keys(headers).map((name) => name.toLowerCase());
  const isHeader = (name: string): boolean =>
    /^authorization$|^cookie$|-/i.test(name) || listed.includes(name.toLowerCase());
  const sent = Object.entries(given ?? {}).filter(([name]) => isHeader(name));
  return Object.fromEntries(
    sent.flatMap(([name, value]) => [
      [headerMark + name, value],
      [`module:${name}`, withoutScheme(value)],
    ]),
  );
}

export function isSecretSetting(name: string): boolean {
  return mayNameSecret(name) || /key$|auth$/i.test(name);
}

/** The secrets among what is sent for this principal, so that the runtime removes them from any result. */
export function secretsSent(settings: RemoteSourceSettings, principal: Principal): Credentials {
  const sent = { ...("env" in settings ? settings.env : settings.headers), ...personal(settings, principal) };
  const secrets = Object.entries(sent).filter(([name]) => isSecretSetting(name) || kindOfName(name));
  return Object.fromEntries(secrets.map(([name, value]) => [name, withoutScheme(value)]));
}
