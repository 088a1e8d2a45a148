import { type CallToolResult, type ContentBlock, isCallToolResult } from "@modelcontextprotocol/server";
import type { ListedTool } from "../../core/kernel.ts";
import { base64Of, FileData } from "../../core/model/file.ts";
import { isRecord } from "../../core/model/json.ts";
import { describeMends } from "../../core/model/mend.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import { describeAlterations } from "../../core/results/alterations.ts";
import { holdsSecret } from "../../core/results/files.ts";
import { renderOutcome } from "../../core/results/render.ts";
import { markLongNumbers } from "../../core/tools/exact-json.ts";
import { isMcpOutput, resultFrom, withBase64 } from "../../sources/mcp/output.ts";
import type { Exchange } from "./gateway.ts";
import { promisedOutput } from "./tool-list.ts";

type Succeeded = Extract<Outcome, { status: "succeeded" }>;

const mostReaders = 10_000;

function blockOf(file: FileData): ContentBlock {
  const { mediaType: mimeType, id, name = "file" } = file;
  if (mimeType.startsWith("image/")) return { type: "image", data: base64Of(file), mimeType };
  if (mimeType.startsWith("audio/")) return { type: "audio", data: base64Of(file), mimeType };
  const uri = `countersign://files/${id}/${encodeURIComponent(name)}`;
  return { type: "resource", resource: { uri, mimeType, blob: base64Of(file) } };
}

/** The result, and its structured part as an output schema sees it. */
function resultWith(output: unknown, files: FileData[], isVerbatim: boolean): [CallToolResult, unknown] {
  if (isVerbatim && isMcpOutput(output)) {
    const whole = withBase64(output, files);
    const own = resultFrom(whole);
    if (isCallToolResult(own)) return [own, whole.structuredContent];
  }
  const text = typeof output === "string" ? output : JSON.stringify(output);
  const content: ContentBlock[] = [{ type: "text", text }, ...files.map(blockOf)];
  return [{ content, ...(isRecord(output) && { structuredContent: output }) }, output];
}

/** What a client must know that the tool's own result does not say. */
function remarksOn({ replayed, changedSince, altered, mended }: Succeeded): ContentBlock[] {
  const remarks = [
    replayed && "this call ran once, earlier. This is its saved result, and nothing ran again.",
    changedSince && "The record has changed since, so this is not its present state.",
    altered?.length && describeAlterations(altered),
    describeMends(mended),
  ].filter(Boolean);
  return remarks.length > 0 ? [{ type: "text", text: `Countersign: ${remarks.join(" ")}` }] : [];
}

function offerReader({ gateway: { readers, sources }, identity }: Exchange): void {
  if (readers.has(identity.id)) return;
  if (readers.size >= mostReaders) readers.clear();
  readers.add(identity.id);
  sources.events.publish({ kind: "tools_list_changed" });
}

/** The tool's own result where it can be given as it is, and otherwise the envelope that says what happened. */
export async function succeededResult(
  exchange: Exchange,
  outcome: Succeeded,
  tool: ListedTool | undefined,
): Promise<CallToolResult> {
  const { gateway } = exchange;
  const { output, truncated, edited } = outcome;
  const promised = tool && promisedOutput(gateway, tool);
  const given = outcome.files ? await gateway.kernel.files(outcome.callId) : [];
  const secret = tool?.definition.secrets === "keep" ? [] : given.filter(({ data }) => holdsSecret(data));
  const files = given.map((file) =>
    secret.includes(file) ? new FileData(new Uint8Array(), file.mediaType, file.name, file.id) : file,
  );
  const onFiles = secret.map(
    ({ name = "" }): ContentBlock => ({
      type: "text",
      text: `Countersign: the file ${JSON.stringify(name)} is given empty, since it is text that holds a secret. Read it as text, and only the secret is left out.`,
    }),
  );
  if (truncated) offerReader(exchange);
  else if (output !== undefined && output !== null && !edited) {
    const [result, data] = resultWith(output, files, gateway.catalogue.offers.get(outcome.tool)?.isVerbatim ?? false);
    if (!promised || !("issues" in (await promised.validate(data ?? null)))) {
      if (promised) result.structuredContent = markLongNumbers(result.structuredContent, promised.json);
      return { ...result, content: [...result.content, ...remarksOn(outcome), ...onFiles] };
    }
  }
  const { text } = renderOutcome(outcome, tool?.definition.trusted);
  // Without `isError`, a client would throw the reply away for breaking the output schema.
  return { content: [{ type: "text", text }, ...files.map(blockOf), ...onFiles], ...(promised && { isError: true }) };
}
