import { describe, expect, test } from "vitest";
import { z } from "zod";
import { checkTool, defineTool } from "../../core/tools/define.ts";
import { type LintedTool, lint, lintCatalogue } from "./index.ts";
import { describedTools } from "./tool-file.ts";

const text = (description = "What it is for.", rest = {}) => ({ type: "string", description, ...rest });

function tool(fields: Partial<LintedTool> = {}, properties: object = { order_id: text() }): LintedTool {
  return {
    name: "get_order_status",
    description: "Returns the delivery status of one of the user's own orders.",
    effect: "read",
    inputSchema: { type: "object", properties, required: Object.keys(properties), additionalProperties: false },
    ...fields,
  };
}

const write = { name: "submit_expense", effect: "write", approval: "self", idempotent: true } as const;
const rulesBrokenBy = (...tools: LintedTool[]) => lint(tools).findings.map((finding) => finding.rule);

describe("each rule", () => {
  test.each<[string, LintedTool]>([
    ["name-not-verb", tool({ name: "order_status" })],
    ["name-not-verb", tool({ name: "订单状态" })],
    ["description-thin", tool({ description: "" })],
    ["description-thin", tool({ description: "Gets the status of the order." })],
    ["description-thin", tool({ description: "查询订单" })],
    ["description-incomplete", tool({ description: "Looks at a parcel in the warehouse system." })],
    ["description-incomplete", tool({ description: "在仓库系统里查看包裹的物流状态" })],
    ["parameter-undescribed", tool({}, { id: { type: "string" } })],
    ["over-broad", tool({ name: "run_command" }, { command: text() })],
    ["over-broad", tool({ name: "run_job", description: "在服务器上执行任意命令，并返回输出。" }, { cmd: text() })],
    ["over-broad", tool({}, { sql: text() })],
    ["over-broad", tool({ name: "query_database" }, { query: text() })],
    ["over-broad", tool({ name: "fetch_page" }, { url: text("The page.", { format: "hostname" }) })],
    ["identity-argument", tool({}, { userId: text() })],
    ["identity-argument", tool({}, { tenant_id: text() })],
    ["identity-argument", tool({}, { employee: text("The ID of the current user.") })],
    ["credential-argument", tool({}, { apiKey: text() })],
    ["credential-argument", tool({}, { ticket: text("Authentication ticket.") })],
    ["risky-mode", tool(write, { action: text("What to do.", { enum: ["archive", "delete"] }) })],
    ["risky-mode", tool(write, { mode: text("One of read or write.") })],
    ["risky-mode", tool(write, { force: { type: "boolean", description: "Whether to." } })],
    ["write-unconfirmed", tool({ ...write, approval: "never" })],
    ["write-unrecoverable", tool({ ...write, idempotent: false })],
    ["change-as-read", tool({ name: "delete_order" })],
    ["threshold-without-budget", tool({ ...write, approval: ({ input }) => (input.amount > 500 ? "self" : "never") })],
    ["sinks-missing", tool({ ...write, approval: "if-influenced" })],
    ["schema-invalid", tool({ describedOnly: true }, { id: { type: "float", $ref: "#/%" } })],
    ["silence-invalid", tool({ lint: { "over-board": "A reason." } })],
  ])("finds %s, and nothing else: %#", (rule, flawed) => {
    expect(rulesBrokenBy(flawed)).toEqual([rule]);
  });

  test.each([
    tool(),
    tool({ name: "shop.orderTaxi" }),
    tool({ name: "查询订单", description: "查询本人订单，返回物流状态。" }),
    tool(
      { name: "search_orders" },
      { query: text(), page_token: text(), mode: text("How.", { enum: ["exact", "fuzzy"] }) },
    ),
    tool(
      { name: "get_interest" },
      { principal: { type: "number", description: "The sum." }, code: text("A currency code.") },
    ),
    tool({ name: "fetch_page" }, { url: text("The page.", { pattern: "^https://wiki\\.corp\\.example/" }) }),
    tool({ name: "fetch_page", approval: "if-influenced", sinks: ["url"] }, { url: text() }),
    tool({ ...write, name: "deactivate_user" }, { user_id: text() }),
    tool({ ...write, name: "save_bookmark" }, { url: text() }),
    tool({ ...write, approval: () => "self" }, { action: text("What to do.", { enum: ["archive", "delete"] }) }),
    tool({ ...write, idempotent: false, reconcile: () => ({ status: "unsure" }) }),
    tool({ name: "create_draft", effect: "draft", approval: "never" }),
  ])("passes a sound tool: %#", (sound) => {
    expect(rulesBrokenBy(sound)).toEqual([]);
  });

  test("finds loose schemas, and says for which provider one cannot be strict", () => {
    expect(rulesBrokenBy(tool({}, { value: { description: "Anything." } }))).toContain("parameter-untyped");
    expect(rulesBrokenBy(tool({ inputSchema: { type: "object", additionalProperties: true } }))).toContain(
      "extra-properties",
    );
    const tree = tool({}, { children: { type: "array", description: "Below it.", items: { $ref: "#" } } });
    expect(rulesBrokenBy(tree)).toEqual(["not-strict-anthropic"]);
    const map = tool({}, { labels: { type: "object", description: "Any.", additionalProperties: { type: "string" } } });
    expect(rulesBrokenBy(map)).toEqual(["not-strict-openai", "not-strict-anthropic"]);
  });

  test("finds look-alike tools, but not tools that differ in what they do", () => {
    const twin = tool({
      name: "fetchOrderStatusById",
      description: "Returns where an order is right now, and when it comes.",
    });
    expect(lint([tool(), twin]).findings).toMatchObject([{ rule: "near-duplicate", tool: twin.name }]);
    expect(
      rulesBrokenBy(
        tool(),
        tool({ name: "get_order_total", description: "Returns the total of one of the user's own orders." }),
      ),
    ).toEqual([]);
  });

  test("counts the tools that one role sees at once", () => {
    const many = (count: number, fields = (_: number) => ({})) =>
      Array.from({ length: count }, (_, at) =>
        tool({ name: `get_a${at}`, description: `Returns the figure number ${at} of the report.`, ...fields(at) }),
      );
    expect(rulesBrokenBy(...many(15))).toEqual([]);
    expect(rulesBrokenBy(...many(16))).toEqual(["too-many-tools"]);
    expect(rulesBrokenBy(...many(30, (at) => ({ roles: [at % 2 ? "sales" : "support"] })))).toEqual([]);
    expect(lint(many(30), { discoveryThreshold: 15 }).findings).toEqual([]);
  });
});

test("a finding is silenced only with a reason, which the report keeps", () => {
  const properties = { user_id: text() };
  const silenced = lint([tool({ lint: { "identity-argument": "Support staff look up others." } }, properties)]);
  expect(silenced).toMatchObject({
    errors: 0,
    silenced: [{ rule: "identity-argument", reason: "Support staff look up others." }],
  });
  expect(lint([tool({ lint: { "identity-argument": " " } }, properties)]).errors).toBe(1);
  expect(
    lint([tool({}, properties)], { silences: [{ rule: "identity-argument", tool: "other", reason: "Fine." }] }).errors,
  ).toBe(1);
});

test("a runtime's tools are linted by the schema that it lists", () => {
  const input = z.object({ url: z.url().describe("The page.") });
  const definition = defineTool({
    name: "fetch_page",
    description: tool().description,
    effect: "read",
    input,
    execute: () => "",
  });
  const listed = {
    definition,
    wireName: "fetch_page",
    inputSchema: checkTool(definition).input.json,
    outputSchema: undefined,
  };
  const [why, fix] = [expect.stringMatching(/\w/), expect.stringMatching(/\w/)];
  expect(lintCatalogue([listed])).toEqual([
    { tool: "fetch_page", rule: "over-broad", severity: "error", message: '"url" takes any URL.', why, fix },
  ]);
});

describe("a JSON file", () => {
  const { name, description, inputSchema } = tool();
  test.each([
    [[{ type: "function", function: { name, description, parameters: inputSchema } }]],
    [{ model: "m", tools: [{ type: "web_search" }, { type: "function", name, description, parameters: inputSchema }] }],
    [[{ name, description, input_schema: inputSchema }]],
    [{ jsonrpc: "2.0", result: { tools: [{ name, description, inputSchema }] } }],
    [{ name, description, inputSchema }],
  ])("is read in each provider's form: %#", (json) => {
    expect(describedTools(json, "tools.json")).toMatchObject([{ name, description, inputSchema }]);
  });

  test("is not blamed for a confirmation that its form cannot state", () => {
    const described = { name: "cancel_order", description, inputSchema, annotations: { readOnlyHint: false } };
    expect(lint(describedTools([described], ""))).toMatchObject({
      findings: [],
      notJudged: ["write-unconfirmed", "write-unrecoverable"],
    });
    expect(lint(describedTools([{ ...described, approval: "never" }], "")).errors).toBe(1);
  });

  test.each([
    [[], /has no tools/],
    [[{ description }], /entry 1 has no "name"/],
    [[{ name, roles: "admin" }], /"roles"/],
  ])("that is not a list of tools is refused: %j", (json, message) => {
    expect(() => describedTools(json, "tools.json")).toThrow(message);
  });
});
