import { matchesGlob } from "../../sources/remote/glob.ts";
import { HttpProblem } from "../http/problem.ts";
import type { AuthRules } from "./settings.ts";

/** The user whom a request names in the header, if it names one. It throws unless the key may act for them. */
export function namedUser(
  request: Request,
  { userHeader }: AuthRules,
  actsFor: AuthRules["apiKeys"][number]["actsFor"],
): string | undefined {
  const value = request.headers.get(userHeader);
  if (value === null) return undefined;
  // Ignoring the header would run one user's call with another's rights.
  if (!actsFor) {
    const advice = `This credential may not act for a user. Leave out ${userHeader}, or use a key that has actsFor.`;
    throw new HttpProblem("FORBIDDEN", advice);
  }
  let user: string;
  try {
    user = decodeURIComponent(value);
  } catch {
    user = "";
  }
  if (user === "" || user.length > 512) {
    throw new HttpProblem("INVALID_ARGUMENT", `${userHeader} must hold a user's id, percent-encoded.`);
  }
  if (actsFor === true || actsFor.some((glob) => matchesGlob(glob, user))) return user;
  throw mayNotActFor();
}

/** One answer for a user who is unknown, in another tenant or not among the key's, so that none can be probed for. */
export function mayNotActFor(): HttpProblem {
  const advice = "They must exist, in the tenant of the key's own principal, and match the key's actsFor.";
  return new HttpProblem("FORBIDDEN", `This credential may not act for that user. ${advice}`);
}
