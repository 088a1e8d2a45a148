import { resolve } from "node:path";
import { digestOf } from "../../core/model/digest.ts";
import type { Json } from "../../core/model/json.ts";
import { checkTool } from "../../core/tools/define.ts";
import { type Api, type Endpoint, endpointOf, openApi } from "../../sources/openapi/api.ts";
import { isWebAddress } from "../../sources/openapi/document.ts";
import type { Reference, Succeeded } from "../../sources/openapi/reply.ts";
import { type Chosen, chooseOperations } from "../../sources/openapi/selection.ts";
import { operationTool } from "../../sources/openapi/tool.ts";
import { Connector } from "../connections/connector.ts";
import { Expression } from "./cel.ts";
import { authenticatorFor } from "./credentials.ts";
import type { SourceContext } from "./mcp-source.ts";
import { ConfigError, type Place, suggest } from "./place.ts";
import type { RestSourceSettings } from "./settings.ts";
import { type Found, Source } from "./source.ts";

type Entry = Chosen<RestSourceSettings["tools"][string]>;

const mostNamed = 5;

function succeededBy(text: string | undefined, place: Place): Succeeded | undefined {
  if (text === undefined) return undefined;
  const rule = new Expression(text, ["result", "status", "input", "principal"], place.at("succeeded"));
  return (reply) => rule.holds({ ...reply });
}

/** With `reconcile` alone, the call's own key stands in for a reference. With neither, a 202 is not waited for. */
function referenceBy({ reference, reconcile }: Entry["settings"], place: Place): Reference | undefined {
  if (reference === undefined) return reconcile && (({ idempotencyKey }) => idempotencyKey);
  const rule = new Expression(reference, ["result", "input", "principal"], place.at("reference"));
  return (reply) => rule.value({ ...reply });
}

/** All that the document decides about a tool. */
function definitionOf({ operation, baseUrl, isAddressedByDocument, reconciler }: Endpoint): Json {
  const server = isAddressedByDocument ? baseUrl.origin + baseUrl.pathname : undefined;
  return JSON.parse(JSON.stringify({ ...operation, server, reconciledBy: reconciler && definitionOf(reconciler) }));
}

function entriesOf(api: Api, settings: RestSourceSettings, place: Place): Entry[] {
  const ids = [...api.operations.keys()];
  if (Object.keys(settings.tools).length === 0) {
    throw place.error(`List the operations to serve under "tools", or "*" for all. ${suggest("", ids)}`);
  }
  const { chosen, unmatched } = chooseOperations(api, settings.tools);
  const mistakes = unmatched.map((key) =>
    place.at("tools", key).describe(`The document has no operation "${key}". ${suggest(key, ids)}`),
  );
  if (mistakes.length > 0) throw new ConfigError(mistakes.join("\n"));
  return chosen;
}

function envelopeWarning(ids: readonly string[]): string {
  const more = ids.length > mostNamed ? ` and ${ids.length - mostNamed} more` : "";
  return (
    `The replies of ${ids.slice(0, mostNamed).join(", ")}${more} look as if they report errors with HTTP 200, and ` +
    'no "succeeded" rule says how, so the gateway must guess. Add one, such as defaults: { succeeded: result.code == 0 }.'
  );
}

/** A REST API under `sources`, with a tool for each operation that its `tools` cover. */
export async function openRestSource(
  name: string,
  settings: RestSourceSettings,
  place: Place,
  { folder, log, connectionHost }: SourceContext,
): Promise<{ source: Source; found: Found[] }> {
  const { openapi, baseUrl, headers, trustDeclarations, oauth } = settings;
  const connector = oauth && new Connector(name, oauth, { address: baseUrl ?? openapi, isMcp: false }, connectionHost);
  const document = isWebAddress(openapi) ? openapi : resolve(folder, openapi);
  const api = await openApi({
    document,
    baseUrl,
    headers,
    trustDeclarations,
    authenticate: authenticatorFor(settings, connector),
    onUnauthorized: connector?.onUnauthorized,
  });
  const byDefault = succeededBy(settings.defaults.succeeded, place.at("defaults"));
  const served: Entry[] = [];
  const found: Found[] = [];
  const guessed: string[] = [];
  const leftOut: ConfigError[] = [];
  for (const entry of entriesOf(api, settings, place)) {
    const { id, key, isByGlob, settings: own } = entry;
    const succeeded = succeededBy(own.succeeded, place.at("tools", key)) ?? byDefault;
    const reference = referenceBy(own, place.at("tools", key));
    try {
      const endpoint = endpointOf(api, id, own);
      const make: Found["make"] = (options) =>
        operationTool(api, endpoint, { ...options, succeeded, reference, source: name, idempotent: own.idempotent });
      if (isByGlob) checkTool(make({}, false));
      const definition = definitionOf(endpoint);
      found.push({ id, make, pin: { digest: digestOf(definition), definition } });
      // A 202 stays marked, whatever else of the reply is withheld.
      served.push({ ...entry, settings: { ...own, output: own.output && [...own.output, "notConfirmed"] } });
      if (endpoint.hasEnvelope && !succeeded) guessed.push(id);
    } catch (error) {
      leftOut.push(place.at("tools", key).blame(error));
      if (!isByGlob) throw leftOut.at(-1);
    }
  }
  if (found.length === 0) throw leftOut[0];
  for (const { message } of leftOut) log.warn({ source: name }, `Left out. ${message}`);
  if (guessed.length > 0) log.warn({ source: name }, envelopeWarning(guessed));
  return { source: Object.assign(new Source(name, settings, place, served), { connector }), found };
}
