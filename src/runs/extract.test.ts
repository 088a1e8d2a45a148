import { describe, expect, it } from "vitest";
import { z } from "zod";
import { scriptedModel } from "../quality/testing/index.ts";
import { extract } from "./extract.ts";

const schema = z.object({ city: z.string(), amount: z.number().positive() });
const fare = { city: "上海", amount: 86 };
const from = (script, fields = {}) =>
  extract({ model: scriptedModel(script), schema, text: "打车 86 元，上海", ...fields });

describe("extract", () => {
  it("sends the schema and no tools, and gives the validated value", async () => {
    const seen = [];
    const answer = (context) => {
      seen.push(context);
      return { json: { on: "2030-01-02" } };
    };
    const { value } = await from(answer, { schema: z.object({ on: z.string().transform((text) => new Date(text)) }) });
    expect(value).toEqual({ on: new Date("2030-01-02") });
    expect(seen).toMatchObject([{ tools: [], prompt: "打车 86 元，上海", output: { schema: { required: ["on"] } } }]);
  });

  it("tells the model what was wrong, and counts every try", async () => {
    const usage = { inputTokens: 10, outputTokens: 2 };
    const repaired = ({ prompt }) => ({ json: prompt.includes("amount:") ? fare : {}, usage });
    expect(await from([{ json: { ...fare, amount: -1 }, usage }, repaired])).toEqual({
      value: fare,
      usage: { inputTokens: 20, outputTokens: 4 },
    });
  });

  it.each([0, 2])("gives up after %i repairs", async (repairs) => {
    let asks = 0;
    const failing = from(() => ({ json: { city: "x", amount: -++asks } }), { repairs });
    await expect(failing).rejects.toMatchObject({
      name: "ExtractionError",
      reason: "invalid",
      issues: [{ path: "amount" }],
    });
    expect(asks).toBe(repairs + 1);
  });

  it("reads fenced JSON, and plain JSON Schema", async () => {
    const text = `Here it is:\n\`\`\`json\n${JSON.stringify(fare)}\n\`\`\``;
    expect((await from([text], { schema: z.toJSONSchema(schema) })).value).toEqual(fare);
  });

  it("takes a call for a wrong answer, and leaves it out of the repair", async () => {
    const script = ({ prompts, step }) =>
      prompts.length > 1 && step === 0 ? { json: fare } : { calls: [{ name: "pay" }] };
    expect((await from(script)).value).toEqual(fare);
  });

  it.each(["truncated", "refused"])("does not use or repair a %s answer", async (stop) => {
    await expect(from([{ json: fare, stop }])).rejects.toMatchObject({ reason: stop });
  });

  it("never gives a rounded number", async () => {
    await expect(from(() => '{"city":"x","amount":7300000000000000123}')).rejects.toThrow("too many digits");
  });

  it.each([
    [{ schema: z.array(z.string()) }, "the schema of an object"],
    [{ repairs: -1 }, "from 0 to 10"],
    [{ text: undefined }, "needs the text"],
    [{ model: "gpt" }, "needs a model"],
  ])("names a mistake in its options: %#", async (fields, message) => {
    await expect(from([], fields)).rejects.toThrow(message);
  });
});
