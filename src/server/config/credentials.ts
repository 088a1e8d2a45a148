import { refuse } from "../../core/model/errors.ts";
import type { Principal } from "../../core/model/principal.ts";
import type { Credentials } from "../../core/model/tool.ts";
import { isSecretField } from "../../core/results/secrets.ts";
import type { Authenticate } from "../../sources/remote/caller.ts";
import type { RemoteSourceSettings } from "./settings.ts";

type Values = Record<string, string>;

function personal({ credentials }: RemoteSourceSettings, { id, tenant }: Principal): Values | undefined {
  if (!credentials) return undefined;
  if (Object.hasOwn(credentials.principals, id)) return credentials.principals[id];
  return tenant !== undefined && Object.hasOwn(credentials.tenants, tenant) ? credentials.tenants[tenant] : undefined;
}

export function authenticatorFor(settings: RemoteSourceSettings): Authenticate | undefined {
  if (!settings.credentials) return undefined;
  return ({ principal }) => {
    const values = personal(settings, principal);
    if (values || settings.credentials?.otherwise === "shared") return values;
    throw refuse("FORBIDDEN", "The gateway has no credentials for this user on the system behind this tool.");
  };
}

export function isSecretSetting(name: string, value: string): boolean {
  return isSecretField(name, value) || /key$|auth$/i.test(name);
}

/** The secrets among what is sent for this principal, so that the runtime removes them from any result. */
export function secretsSent(settings: RemoteSourceSettings, principal: Principal): Credentials {
  const sent = { ...("env" in settings ? settings.env : settings.headers), ...personal(settings, principal) };
  const secrets = Object.entries(sent).filter(([name, value]) => isSecretSetting(name, value));
  return Object.fromEntries(secrets.map(([name, value]) => [name, value.replace(/^(Bearer|Basic|Token) +/i, "")]));
}
