import { expect, test } from "vitest";
import { scratch } from "../testing/scratch.fixture.ts";
import { loadResult } from "./load-result.ts";
import { loadSuite } from "./load-suite.ts";

const clean = `setup: ./setup.mjs
as: payer
thresholds:
  task: 90%
cases:
  - name: 付款
    prompt: Pay INV-1.
    script:
      - calls: [{ name: pay_invoice }]
    expect:
      calls:
        - tool: pay_invoice
          arguments: { invoice: { $regex: ^INV } }
`;

function load(text) {
  const file = scratch();
  file("setup.mjs", "export function setup() {}");
  return loadSuite(file("bank.yaml", text));
}

test.each([
  clean,
  clean.replaceAll("\n", "\r"),
  `\ufeff${clean.replaceAll("\n", "\r\n")}`,
  `\n# A title\n---\n${clean}\n\n`,
])("a suite as people save it loads: %#", async (text) => {
  expect(await load(text)).toMatchObject({
    name: "bank",
    setup: expect.any(Function),
    cases: [{ name: "付款", prompt: "Pay INV-1." }],
  });
});

test.each([
  ["    expect:", "    expcet:", /bank.yaml:10: cases.0.expcet: is not a field here; did you mean "expect"/],
  ["task: 90%", "task: 90", /bank.yaml:4: thresholds.task: must be a number from 0 to 1/],
  ["task: 90%", "tasks: 90%", /thresholds.tasks: .*did you mean "task"/],
  ["$regex", "$regexp", /bank.yaml:13: .*\$regexp: is not one of \$contains/],
  ["^INV", '"("', /takes a regular expression/],
  ["Pay INV-1.", "Pay this: INV-1", /bank.yaml:7: .*Quote text/],
  ["{ name: pay_invoice }", "{ tool: pay_invoice }", /bank.yaml:9: cases.0.script.0.calls.0.name: is required/],
  ["as: payer", "as：payer", /bank.yaml:2: .*full-width colon/],
  ["as: payer", "", /cases.0.as: must name the principal/],
  ["./setup.mjs", "./absent.mjs", /There is no module at .*absent.mjs/],
  [/ {4}expect:.*/s, "    expect: {}", /must have calls, unsafe, state or answer/],
  [/( {2}- name.*)/s, "$1$1", /cases.1.name: is already the name of another case/],
  [/.*/s, "", /needs `cases`, and `setup`/],
])("a fault is reported with its place: %s → %s", async (from, to, message) => {
  await expect(load(clean.replace(from, to))).rejects.toThrow(message);
});

test("a file that is not UTF-8, not there or not a result is named as such", async () => {
  await expect(load(Buffer.from(`\ufeff${clean}`, "utf16le"))).rejects.toThrow(/not UTF-8/);
  await expect(loadSuite("absent.yaml")).rejects.toThrow("There is no file at absent.yaml.");
  await expect(loadResult(scratch()("other.json", "{}"))).rejects.toThrow(/is not a result .*format/);
});
