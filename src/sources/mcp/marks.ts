import type { Tool as McpTool } from "@modelcontextprotocol/client";
import { z } from "zod";
import { errorCodes, type Refusal, refuse } from "../../core/model/errors.ts";
import { isRecord } from "../../core/model/json.ts";
import type { Tool } from "../../core/model/tool.ts";
import { shownText } from "../remote/refusals.ts";

/* What a server that was written for Countersign can say in `_meta`. None of it is believed without `trustDeclarations`. */

const refusalKey = "countersign/refusal";
const reconcilesKey = "countersign/reconciles";
/** Not the server's: it is put on a change's definition, so that its pin covers which tool answers for it. */
const reconciledByKey = "countersign/reconciledBy";
export const ageMetaKey = "countersign/ageMs";

const refusalMark = z.object({
  code: z.enum(errorCodes).default("CONFLICT"),
  message: z.string().optional(),
  retryAfterMs: z.number().nonnegative().optional(),
});

const finding = z.object({ status: z.enum(["applied", "absent", "unsure"]), output: z.unknown().optional() });

/** `marks` is an error result's `_meta`, or a JSON-RPC error's `data`. A malformed mark promises nothing. */
export function markedRefusal(marks: unknown, text: string): Refusal | undefined {
  const { data } = refusalMark.safeParse(isRecord(marks) ? marks[refusalKey] : undefined);
  return data && refuse(data.code, shownText(data.message ?? text), { retryAfterMs: data.retryAfterMs });
}

function textMark({ _meta }: McpTool, key: string): string | undefined {
  return typeof _meta?.[key] === "string" ? _meta[key] : undefined;
}

/** The change that this tool answers for. */
export function reconciles(definition: McpTool): string | undefined {
  return textMark(definition, reconcilesKey);
}

/** The tool that answers for this change. */
export function reconciledBy(definition: McpTool): string | undefined {
  return textMark(definition, reconciledByKey);
}

/** Gives the part of each listed tool's `_meta` that decides how it is governed. */
export function marksAmong(tools: readonly McpTool[]): (tool: McpTool) => McpTool["_meta"] {
  const answerers = new Map(tools.map((tool) => [reconciles(tool), tool.name]));
  return (tool) => {
    const [change, answerer] = [reconciles(tool), answerers.get(tool.name)];
    if (change !== undefined) return { [reconcilesKey]: change };
    return answerer === undefined ? undefined : { [reconciledByKey]: answerer };
  };
}

/** A marked tool's answer. Python's SDK puts some results under `result`. */
export function findingOf(data: unknown): Awaited<ReturnType<NonNullable<Tool["reconcile"]>>> {
  const answer = finding.safeParse(isRecord(data) && !("status" in data) ? data.result : data).data;
  if (!answer) throw new Error('A tool that reconciles must answer { status: "applied", "absent" or "unsure" }.');
  return answer.status === "applied" ? { status: "applied", output: answer.output } : { status: answer.status };
}
