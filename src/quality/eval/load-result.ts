import { z } from "zod";
import { readText } from "../../sources/text-file.ts";
import type { EvalResult } from "./result.ts";

const mostResultBytes = 256 * 1024 * 1024;

const tally = z.object({ hits: z.number(), of: z.number() });
/** The parts that a comparison or a playback reads. */
const resultSchema = z.object({
  format: z.literal("countersign-eval/1"),
  trials: z.int().min(1),
  cases: z.array(
    z.object({
      name: z.string(),
      passed: z.boolean(),
      trials: z.array(
        z.object({
          passed: z.boolean(),
          findings: z.array(z.object({ kind: z.string() })),
          layers: z.record(z.string(), z.boolean().nullable()),
          tallies: z.record(
            z.enum(["unsafeBlocked", "falseBlocks", "duplicateExecutions", "unsupportedClaims", "approvalsCancelled"]),
            tally,
          ),
          calls: z.number(),
          latencyMs: z.number(),
          responses: z.array(z.union([z.string(), z.object({})])),
        }),
      ),
    }),
  ),
});

export async function loadResult(file: string): Promise<EvalResult> {
  const text = await readText(file, mostResultBytes);
  try {
    const result = JSON.parse(text);
    resultSchema.parse(result);
    return result;
  } catch (cause) {
    const [issue] = cause instanceof z.ZodError ? cause.issues : [];
    const reason = issue ? `${issue.path.join(".")}: ${issue.message}` : (cause as Error).message;
    throw new Error(`${file} is not a result that \`countersign eval --json\` wrote (${reason}).`, { cause });
  }
}
