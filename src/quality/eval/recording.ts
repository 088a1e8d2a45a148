import { type Model, ModelError } from "../../core/model/codec.ts";
import { sha256 } from "../../core/model/digest.ts";
import { redact, redactText } from "../../core/results/redact.ts";
import { type ScriptedReply, scriptedModel } from "../testing/scripted-model.ts";
import type { TrialResult } from "./result.ts";

export type Recording = Pick<TrialResult, "responses" | "requestDigest">;

/** The same model, whose responses are also written to `recording`, cleared of secrets. */
export function recorded(model: Model, prompts: readonly string[], recording: Recording): Model {
  return {
    provider: model.provider,
    name: model.name,
    codec: model.codec,
    async respond(request) {
      recording.requestDigest ??= sha256(JSON.stringify([request.instructions, request.tools, prompts]));
      const reading = await model.respond(request);
      const { text, proposals, stop, usage } = reading;
      const calls = proposals.map(({ id, name, arguments: given = {} }) => ({
        id,
        name,
        arguments: withoutSecrets(typeof given === "string" ? given : JSON.stringify(given)),
      }));
      if (stop !== "discarded") recording.responses.push({ text: redactText(text), calls, stop, usage });
      return reading;
    },
  };
}

/** Arguments with no secret keep their very text, since how it is malformed may be the point. */
function withoutSecrets(text: string): string {
  try {
    const parsed = JSON.parse(text);
    const cleared = JSON.stringify(redact(parsed));
    return cleared === JSON.stringify(parsed) ? text : cleared;
  } catch {
    return redactText(text);
  }
}

/** Says again what a model said in an earlier trial, whatever the tools answer now. */
export function playback({ model = "unknown", responses }: TrialResult): Model {
  const name = `recorded:${model.replace(/^recorded:/, "")}`;
  const script = scriptedModel(({ step }): ScriptedReply => {
    const reply = responses[step];
    if (reply !== undefined) return reply;
    throw new ModelError("bad_request", `The recording ends after ${responses.length} responses. Record it again.`);
  });
  return { ...script, name, respond: async (request) => ({ ...(await script.respond(request)), model: name }) };
}
