import { createRemoteJWKSet, decodeJwt, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from "jose";
import { HttpProblem } from "../http/problem.ts";
import type { Caller } from "./caller.ts";
import { acceptClaims, texts } from "./claims.ts";
import type { Directory } from "./directory.ts";
import { metadataOf, providerDown } from "./issuer-metadata.ts";
import type { IssuerRules } from "./settings.ts";

function signingKeys({ issuer, jwksUrl }: IssuerRules): JWTVerifyGetKey {
  const metadata = metadataOf(issuer);
  let keys: JWTVerifyGetKey | undefined;
  return async (header, token) => {
    const url = jwksUrl ?? (await metadata()).jwks_uri;
    try {
      keys ??= createRemoteJWKSet(new URL(url ?? ""), { cooldownDuration: 5000 });
      return await keys(header, token);
    } catch (error) {
      const tokenAtFault = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];
      throw tokenAtFault.some((kind) => error instanceof kind) ? error : providerDown(error);
    }
  };
}

/** What a token says, unchecked. An opaque one says nothing. */
export function statedClaims(token: string): JWTPayload {
  try {
    return decodeJwt(token);
  } catch {
    return {};
  }
}

/** The checker gives nothing for a token that names no configured issuer, and throws for a bad one that does. */
export function tokenChecker(directory: Directory, now: () => number): (token: string) => Promise<Caller | undefined> {
  const trusted = directory.rules.issuers
    .filter(({ audience }) => audience)
    .map((rules) => ({ rules, keys: signingKeys(rules) }));
  return async (token) => {
    const stated = statedClaims(token).iss;
    const match = trusted.find(({ rules }) => rules.issuer === stated);
    if (!match) return undefined;
    const { rules, keys } = match;
    const { payload } = await jwtVerify(token, keys, {
      issuer: rules.issuer,
      audience: rules.audience,
      requiredClaims: ["sub", "exp", "iat"],
      clockTolerance: 30,
      currentDate: new Date(now()),
    }).catch((error) => {
      if (!(error instanceof errors.JOSEError)) throw error;
      throw new HttpProblem("UNAUTHENTICATED", `The token was refused: ${error.message}.`);
    });
    const scopes = texts(payload.scope ?? payload.scp).flatMap((each) => each.split(" "));
    const canApprove = scopes.includes(rules.approveScope);
    return {
      ...(await acceptClaims(directory, rules, { claims: payload, canApprove }, now())),
      canApprove,
      // Okta names the client in `cid`, and Entra's version 1 tokens in `appid`.
      client: texts([payload.azp, payload.client_id, payload.cid, payload.appid])[0],
    };
  };
}
