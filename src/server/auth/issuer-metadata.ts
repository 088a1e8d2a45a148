import type { ServerMetadata } from "openid-client";
import { HttpProblem } from "../http/problem.ts";

export function providerDown(cause: unknown): HttpProblem {
  return new HttpProblem("UNAVAILABLE", "The identity provider can't be reached. Try again shortly.", { cause });
}

async function discover(issuer: string): Promise<ServerMetadata> {
  const url = `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
  const response = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(5000) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}.`);
  const metadata = (await response.json()) as ServerMetadata;
  if (metadata.issuer !== issuer) throw new Error(`${url} names the issuer ${metadata.issuer}, not ${issuer}.`);
  return metadata;
}

/** Fetches an issuer's OpenID configuration at first use, so that a provider that is down can't stop a start. */
export function metadataOf(issuer: string): () => Promise<ServerMetadata> {
  let metadata: Promise<ServerMetadata> | undefined;
  return () => {
    metadata ??= discover(issuer).catch((error) => {
      metadata = undefined;
      throw providerDown(error);
    });
    return metadata;
  };
}
