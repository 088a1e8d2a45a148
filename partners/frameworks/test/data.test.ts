import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { file } from "countersign";
import { drivers } from "./drivers.ts";
import { call, reply, stage } from "./stage.ts";

const png = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
const pdf = Buffer.from("%PDF-1.7 a receipt");
const picture = `data:image/png;base64,${png.toString("base64")}`;

for (const [name, driver] of Object.entries(drivers)) {
  for (const streams of [false, true]) {
    describe(`${name}, ${streams ? "streamed" : "whole"}`, () => {
      test("sends a result's files as blocks, after every result, and never as text", async (t) => {
        const execute = () => [file(png, { mediaType: "image/png" }), file(pdf, { mediaType: "application/pdf" })];
        const { provider, turn } = await stage(t, [reply(call("scan", { id: "a" }), call("note", { id: "b" }))], {
          tools: (change) => [change("scan", "never", { execute })],
        });
        await driver(provider, streams)(turn());
        const messages = provider.requests.at(-1).messages.slice(-3);
        assert.deepEqual(
          messages.map(({ role }) => role),
          ["tool", "tool", "user"],
        );
        const [, image, , document] = messages[2].content;
        assert.equal(image.image_url.url, picture);
        assert.equal(document.file.file_data, `data:application/pdf;base64,${pdf.toString("base64")}`);
        assert.ok(!JSON.stringify(messages[0]).includes(png.toString("base64")));
      });

      test("an image in the framework's messages taints the conversation", async (t) => {
        for (const [shown, expected] of [
          [undefined, ["send x@elsewhere.example"]],
          [picture, []],
        ]) {
          const { provider, turn, effects } = await stage(t, [reply(call("send", { id: "x@elsewhere.example" }))], {
            tools: (change) => [change("send", "if-influenced", { sinks: ["id"] })],
          });
          const held = await driver(provider, streams, shown)(turn());
          assert.deepEqual([effects, held.length], [expected, shown ? 1 : 0]);
        }
      });

      test("mends slips, and keeps a long id's digits", async (t) => {
        const properties = { id: { type: "integer", format: "int64" }, count: { type: "integer" } };
        const { provider, turn, effects } = await stage(
          t,
          [reply(call("tag", '{"id":2064875200729235458,"count":"2"}'))],
          {
            tools: (change, effects) => [
              change("tag", "never", {
                input: { type: "object", properties },
                execute: ({ input }) => effects.push(input),
              }),
            ],
          },
        );
        await driver(provider, streams)(turn());
        assert.deepEqual(effects, [{ id: "2064875200729235458", count: 2 }]);
      });
    });
  }
}
