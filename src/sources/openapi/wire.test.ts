import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { isAnsweredError, isRefusal } from "../../core/model/errors.ts";
import { mendArguments } from "../../core/tools/arguments-mend.ts";
import { checkTool } from "../../core/tools/define.ts";
import { restApi } from "./api.fixture.ts";
import { openApiTools } from "./index.ts";

const string = { type: "string" };
const strings = { type: "array", items: string };
const object = (properties, required = []) => ({ type: "object", properties, required });
const taking = (type, schema, encoding) => ({ requestBody: { content: { [type]: { schema, encoding } } } });
const json =
  (body, status = 200) =>
  (response) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));

/** One operation, "op", on a loopback API. `run` mends and validates its input as the runtime does. */
async function operation(node, { method = "post", path = "/op", root, fields = {} } = {}) {
  const api = await restApi();
  const document = {
    ...(root ?? { openapi: "3.0.3" }),
    paths: { [path]: { [method]: { operationId: "op", ...node } } },
  };
  const [tool] = await openApiTools({ document, baseUrl: api.baseUrl, tools: { op: fields } });
  async function run(given = {}, attempt = 1) {
    const { input } = checkTool(tool);
    const checked = await input.validate(
      mendArguments(given, input.json, { isChange: method !== "get", longNumbers: true }).arguments,
    );
    if (checked.issues) return { invalid: checked.issues.map(({ path }) => path) };
    const context = { input: checked.value, principal: { id: "alice" }, attempt, signal: AbortSignal.timeout(9000) };
    try {
      return { output: await tool.execute(context) };
    } catch (error) {
      if (isRefusal(error)) return { refused: error.code, message: error.message, retryable: error.retryable };
      return isAnsweredError(error) ? { answered: error.message } : { lost: error.message };
    }
  }
  const sent = async (input) => ((await run(input)).output ? api.requests.at(-1) : run(input));
  return { api, tool, run, sent };
}

describe("requests", () => {
  test("a comma inside a member of an unexploded list differs from the one between members", async () => {
    const { sent } = await operation({
      parameters: [
        { name: "tags", in: "query", explode: false, schema: strings },
        { name: "ids", in: "query", style: "pipeDelimited", schema: strings },
        { name: "X-Tags", in: "header", schema: strings },
      ],
    });
    expect((await sent({ tags: ["a,b", "c d"], ids: ["1", "2"] })).url).toBe("/v1/op?tags=a%2Cb,c%20d&ids=1%7C2");
    expect(await sent({ ids: ["1|2"] })).toMatchObject({ refused: "INVALID_ARGUMENT" });
    expect(await sent({ "X-Tags": ["a,b"] })).toMatchObject({ refused: "INVALID_ARGUMENT" });
    expect(await sent({ tags: ["\ud800"] })).toMatchObject({ refused: "INVALID_ARGUMENT" });
  });

  test.each([
    ["the host", {}, { slashes: ["file"] }],
    ["the document", { "x-multi-segment": true }, {}],
  ])("a path value holds slashes if %s allows, and still can't leave its path", async (_, mark, fields) => {
    const parameters = [{ name: "file", in: "path", schema: string, ...mark }];
    const { sent, api } = await operation({ parameters }, { path: "/files/{file}", fields });
    expect((await sent({ file: "src/索引 1.js" })).url).toBe("/v1/files/src/%E7%B4%A2%E5%BC%95%201.js");
    for (const file of ["../x", "a/../../x", "/x", "a//b", "a/%2e%2e/b", "a/..;/b", "a\\b"]) {
      expect(await sent({ file })).toMatchObject({ refused: "INVALID_ARGUMENT" });
    }
    expect(api.requests).toHaveLength(1);
  });

  test("a read-only field is not required, wherever under allOf it is marked or required", async () => {
    const to = (name) => ({ $ref: `#/components/schemas/${name}` });
    const schemas = {
      Stamp: { type: "string", readOnly: true },
      Base: object({ id: { ...string, readOnly: true }, at: { allOf: [to("Stamp")] }, state: string }, ["at", "state"]),
      Order: {
        allOf: [to("Base"), object({ name: string, state: { readOnly: true }, parent: to("Base") }, ["id", "name"])],
      },
    };
    const root = { openapi: "3.0.3", components: { schemas } };
    const { run, sent } = await operation(taking("application/json", to("Order")), { root });
    expect((await sent({ body: { name: "x" } })).body).toBe('{"name":"x"}');
    expect(await run({ body: { parent: {} } })).toEqual({ invalid: ["body.name", "body.parent.state"] });
  });

  test("a form follows its encoding", async () => {
    const open = { type: "object" };
    const schema = object({ meta: open, address: open, loose: open, tags: strings, to: strings, doc: strings });
    const encoding = {
      meta: { style: "deepObject", explode: true },
      loose: { explode: true },
      tags: { explode: false },
      doc: { contentType: "application/json" },
    };
    const { sent } = await operation(taking("application/x-www-form-urlencoded", schema, encoding));
    const { body } = await sent({ meta: { a: 1 }, address: { b: 2 }, tags: ["x", "y"], to: ["p", "q"], doc: ["z"] });
    expect(decodeURIComponent(body)).toBe('meta[a]=1&address={"b":2}&tags=x,y&to=p&to=q&doc=["z"]');
    expect(await sent({ loose: { to: "other" } })).toMatchObject({ refused: "INVALID_ARGUMENT" });
  });

  test("long numbers are sent exactly, as numbers, in every place", async () => {
    const id = { type: "integer", format: "int64" };
    const parameters = ["path", "query", "header"].map((place) => ({ name: place, in: place, schema: id }));
    const body = taking(
      "application/json",
      object({ ids: { type: "array", items: id }, sum: { type: "number" }, text: string }),
    );
    const { sent } = await operation({ parameters, ...body }, { path: "/op/{path}" });
    const long = "2064875200729235458";
    const input = { path: long, query: long, header: long, ids: [long], sum: "12345678901234567.89", text: long };
    expect(await sent(input)).toMatchObject({
      url: `/v1/op/${long}?query=${long}`,
      headers: { header: long },
      body: `{"ids":[${long}],"sum":12345678901234567.89,"text":"${long}"}`,
    });
  });

  test("a multipart upload carries files, text and JSON unchanged", async () => {
    const binary = { type: "string", format: "binary" };
    const schema = object({
      scan: binary,
      more: { type: "array", items: binary },
      note: string,
      meta: { type: "object" },
    });
    const { sent, api } = await operation(
      taking("multipart/form-data", schema, { scan: { contentType: "image/png" } }),
    );
    const { bytes, headers, body } = await sent({
      scan: { name: "发票.png", base64: "iVBORwD/" },
      more: [{ name: 'a"\r\nX: y.txt', text: "one\ntwo" }],
      note: "line\nline",
      meta: { n: 1 },
    });
    const form = await new Response(bytes, { headers }).formData();
    expect(form.get("scan")).toMatchObject({ name: "发票.png", type: "image/png" });
    expect(Buffer.from(await form.get("scan").arrayBuffer()).toString("base64")).toBe("iVBORwD/");
    expect([await form.get("more").text(), form.get("note"), form.get("meta")]).toEqual([
      "one\ntwo",
      "line\nline",
      '{"n":1}',
    ]);
    expect(body).toContain('name="meta"\r\nContent-Type: application/json');
    expect(body).not.toContain("\r\nX: y");
    for (const scan of [
      { name: "a" },
      { name: "a", text: "", base64: "" },
      { name: "a", base64: "data:image/png;base64,AA" },
    ]) {
      expect(await sent({ scan })).toMatchObject({ refused: "INVALID_ARGUMENT" });
    }
    expect(api.requests).toHaveLength(1);
  });

  test("a body may be plain text, or one file", async () => {
    const text = await operation(taking("text/markdown", string));
    expect(await text.sent({ body: "# 标题" })).toMatchObject({
      body: "# 标题",
      headers: { "content-type": "text/markdown" },
    });
    const image = await operation(taking("image/*", { type: "string", format: "binary" }));
    expect(await image.sent({ body: { name: "a", mediaType: "image/gif", base64: "R0lG" } })).toMatchObject({
      body: "GIF",
      headers: { "content-type": "image/gif" },
    });
  });

  test("a Swagger 2.0 document keeps its bodies, lists and files", async () => {
    const root = { swagger: "2.0", definitions: { "订单«新»": object({ cents: { type: "integer" } }, ["cents"]) } };
    const list = { type: "array", items: string };
    const parameters = [
      { name: "order", in: "body", schema: { $ref: "#/definitions/订单«新»" } },
      { name: "csv", in: "query", ...list },
      { name: "tsv", in: "query", collectionFormat: "tsv", ...list },
    ];
    const posted = await operation({ consumes: ["*/*"], parameters }, { root });
    expect(await posted.sent({ cents: 5, csv: ["a", "b"], tsv: ["c", "d"] })).toMatchObject({
      url: "/v1/op?csv=a,b&tsv=c%09d",
      body: '{"cents":5}',
    });
    const fields = [
      { name: "scan", in: "formData", type: "file" },
      { name: "tags", in: "formData", ...list },
    ];
    const upload = await operation({ parameters: fields }, { root });
    const { bytes, headers } = await upload.sent({ scan: { name: "a.txt", text: "hi" }, tags: ["a", "b"] });
    const form = await new Response(bytes, { headers }).formData();
    expect([await form.get("scan").text(), form.getAll("tags")]).toEqual(["hi", ["a,b"]]);
  });
});

describe("null", () => {
  const user = object({ id: { type: "integer", format: "int64" } }, ["id"]);
  const to = { $ref: "#/components/schemas/User" };
  const root = { openapi: "3.0.3", components: { schemas: { User: user, Maybe: { nullable: true, allOf: [to] } } } };
  const patching = (owner) => operation(taking("application/json", object({ owner })), { method: "patch", root });

  async function expectNullable({ api, run }, value) {
    for (const owner of [null, value]) await run({ owner });
    expect(await run({ owner: [] })).toHaveProperty("invalid");
    expect(api.requests.map(({ body }) => JSON.parse(body))).toEqual([{ owner: null }, { owner: value }]);
  }

  test.each([
    [{ nullable: true, allOf: [to] }, { id: 1 }],
    [{ nullable: true, type: "object", allOf: [to] }, { id: 1 }],
    [{ nullable: true, ...to }, { id: 1 }],
    [{ "x-nullable": true, ...to }, { id: 1 }],
    [{ allOf: [to, { nullable: true }] }, { id: 1 }],
    [{ $ref: "#/components/schemas/Maybe" }, { id: 1 }],
    [{ nullable: true, anyOf: [to, string] }, "a"],
    [{ nullable: true, oneOf: [to, string] }, "a"],
    [{ oneOf: [{ $ref: "#/components/schemas/Maybe" }, { ...string, nullable: true }] }, "a"],
    [{ nullable: true, ...string, enum: ["a"] }, "a"],
    [{ nullable: true, enum: ["a"] }, "a"],
    [{ nullable: true, const: "a" }, "a"],
    [{ nullable: true, type: ["string", "integer"] }, "a"],
  ])("is sent for %j, whose other rules still hold", async (schema, value) => {
    await expectNullable(await patching(schema), value);
  });

  test.each([
    [{ $ref: "#/definitions/User", type: "string" }, { id: 1 }],
    [{ allOf: [{ $ref: "#/definitions/User" }] }, { id: 1 }],
    [{ ...string, enum: ["a"] }, "a"],
  ])("is sent for Swagger's x-nullable on %j", async (owner, value) => {
    const parameters = [{ name: "body", in: "body", schema: object({ owner: { ...owner, "x-nullable": true } }) }];
    const swagger = { swagger: "2.0", definitions: { User: user } };
    await expectNullable(await operation({ parameters }, { root: swagger }), value);
  });

  test("a nullable field keeps its description and its long numbers", async () => {
    const { tool, sent } = await patching({ nullable: true, description: "Who has it.", allOf: [to] });
    expect(tool.input.properties.owner.description).toBe("Who has it.");
    expect((await sent({ owner: { id: "2064875200729235458" } })).body).toBe('{"owner":{"id":2064875200729235458}}');
  });

  test("one nullable part does not make the whole nullable", async () => {
    const { tool } = await patching({ allOf: [to, { type: "object", nullable: true }] });
    expect(await checkTool(tool).input.validate({ owner: null })).toHaveProperty("issues");
  });
});

describe("a web page in place of the reply", () => {
  const page = "<!DOCTYPE html><html>Please sign in</html>";
  const giving = (types, schema = { type: "object" }) => ({
    responses: { 200: { content: Object.fromEntries(types.map((type) => [type, { schema }])) } },
  });
  const givingJson = giving(["application/json"]);

  async function answered(node, type, body, options) {
    const { api, run } = await operation(node, options);
    api.answer = (response) => response.writeHead(200, type ? { "content-type": type } : {}).end(body);
    const outcome = await run();
    expect(api.requests).toHaveLength(1);
    return outcome;
  }

  test.each([
    [givingJson, "text/html", page],
    [givingJson, "text/html; charset=utf-8", "Please sign in"],
    [givingJson, "text/html", Buffer.from("<p>\xc7\xeb\xb5\xc7\xc2\xbc</p>", "latin1")],
    [givingJson, "application/json", page],
    [givingJson, undefined, page],
    [{ responses: { default: givingJson.responses[200] } }, "text/html", page],
    [giving(["text/plain", "application/json", "text/json"]), "text/html", page],
    [giving(["application/pdf"], string), "text/html", page],
    [giving(["*/*"]), "text/html", page],
  ])("leaves a change unknown and fails a read (%#)", async (node, type, body) => {
    expect(await answered(node, type, body)).toEqual({ lost: expect.stringContaining("web page") });
    expect(await answered(node, type, body, { method: "get" })).toEqual({
      refused: "UNAVAILABLE",
      message: expect.not.stringContaining("Please"),
      retryable: false,
    });
  });

  test.each([
    [givingJson, "text/html", '{"id":1}'],
    [givingJson, "text/html", "17"],
    [givingJson, "text/html", "OK"],
    [givingJson, "text/html", ""],
    [givingJson, "text/html", "\n"],
    [givingJson, "text/plain", "Created"],
    [givingJson, "application/json", JSON.stringify(page)],
    [giving(["application/json", "text/html"]), "text/html", page],
    [giving(["*/*"], string), "text/html", page],
    [giving(["application/octet-stream"], string), "text/html", page],
    [giving(["text/plain"], string), "text/html", "Saved"],
    [giving(["text/plain"], string), "text/plain", page],
    [{ responses: { 200: {}, default: givingJson.responses[200] } }, "text/html", page],
    [{}, "text/html", page],
  ])("is not seen where there is none, or the document allows one (%#)", async (node, type, body) => {
    for (const method of ["post", "get"]) expect(await answered(node, type, body, { method })).toHaveProperty("output");
  });

  test("passes no succeeded rule, but refusals may know it", async () => {
    const under = (fields) => answered(givingJson, "text/html", page, { fields });
    expect(await under({ succeeded: ({ status }) => status === 200 })).toHaveProperty("lost");
    expect(await under({ refusals: [{ match: /sign in/, code: "FORBIDDEN" }] })).toHaveProperty("refused", "FORBIDDEN");
  });

  test("leaves a change unknown even if it is cut off", async () => {
    const { api, run } = await operation(givingJson);
    const headers = { "content-type": "text/html", "content-length": 99 };
    api.answer = (response) => response.writeHead(200, headers).write("<", () => response.destroy());
    expect(await run()).toHaveProperty("lost");
    expect(api.requests).toHaveLength(1);
  });
});

describe("replies", () => {
  const gbk = Buffer.from("7b226e616d65223a22d5c5c8fd227d", "hex");
  const pdf = Buffer.from("%PDF-1.7\n\xff\xfe", "latin1");

  async function reading(headers, body) {
    const { api, run } = await operation({}, { method: "get" });
    api.answer = (response) => response.writeHead(200, headers).end(body);
    return (await run()).output;
  }

  test("digits, the declared charset and gzip are kept", async () => {
    const type = { "content-type": "application/json" };
    expect(
      await reading(
        { ...type, "content-encoding": "gzip" },
        gzipSync("[12345678901234567.89,1234567890123456789,1.5]"),
      ),
    ).toEqual(["12345678901234567.89", "1234567890123456789", 1.5]);
    expect(await reading({ "content-type": 'application/json; charset="GBK"' }, gbk)).toEqual({ name: "张三" });
    expect(await reading(type, gbk)).toMatchObject({
      note: expect.stringContaining("not text in utf-8"),
      file: { data: gbk },
    });
  });

  test("a PDF is a file, with its name", async () => {
    const disposition = {
      "content-disposition": "attachment; filename=a.pdf; filename*=UTF-8''%E5%8F%91%E7%A5%A8.pdf",
    };
    expect(await reading({ "content-type": "application/pdf;charset=UTF-8", ...disposition }, pdf)).toMatchObject({
      mediaType: "application/pdf",
      name: "发票.pdf",
      data: pdf,
    });
    expect(await reading({}, pdf)).toMatchObject({ data: pdf });
    expect(await reading({}, "plain")).toBe("plain");
  });

  test.each([
    { code: 500, msg: "余额不足" },
    { ok: false },
    { success: false, id: 7 },
    { errcode: 40001 },
    { code: "4001", message: "no" },
    { status: "error", error: "out of stock" },
    { status: "fail", data: { sku: "none left" } },
    { id: 7, status: "FAILED" },
    { status: false, msg: "no" },
    { status: 500, msg: "库存不足" },
    { result: "失败" },
    { error: "out of stock", sku: "A" },
    { error: true, message: "no" },
    { jsonrpc: "2.0", id: 1, error: { code: -32000, message: "no" } },
    { data: null, errors: [{ message: "no" }] },
    { errorCode: "OUT_OF_STOCK" },
    { IsSuccess: false },
    { success: 0 },
    { errno: 2, errmsg: "库存不足" },
    { ret: -1, msg: "库存不足" },
    { resultCode: "1001", resultMsg: "库存不足" },
    { code: "SYSTEM_ERROR", message: "系统繁忙" },
    { return_code: "SUCCESS", return_msg: "OK", result_code: "FAIL" },
    { Code: "isv.BUSINESS_LIMIT_CONTROL", Message: "触发流控", RequestId: "r" },
    { Response: { Error: { Code: "LimitExceeded", Message: "no" }, RequestId: "r" } },
    { error_response: { code: 15, msg: "Remote service error" } },
    { alipay_trade_refund_response: { code: "40004", msg: "Business Failed" }, sign: "s" },
  ])("HTTP 200 with %j is an answered error", async (body) => {
    const { api, run } = await operation({});
    api.answer = json(body);
    expect(await run()).toEqual({ answered: JSON.stringify(body) });
    api.answer = (response) => response.setHeader("content-type", "text/plain").end(JSON.stringify(body));
    expect(await run()).toEqual({ answered: JSON.stringify(body) });
    expect(api.requests).toHaveLength(2);
  });

  test.each([
    { code: 0, msg: "" },
    { code: 200, msg: "已提交" },
    { code: "10000", msg: "Success" },
    { code: 1, msg: "x", success: true },
    { errcode: 0, errmsg: "ok" },
    { code: "SPRING10", message: "10% off" },
    { code: 4711, name: "Cologne" },
    { id: 7, status: "pending", error: null, errors: [] },
    { id: 7, status: 1, message: "Leave at the door" },
    { id: 7, status: false },
    { status: "success", errors: ["row 3 was a duplicate"] },
    { error: 0, errors: { name: [] } },
    { error: "none", errorCode: "NO_ERROR" },
    { data: {}, error: { code: "ok", message: "", log_id: "2024" } },
    { estimate: 3, error: 0.02 },
    { resultCode: 1, resultMsg: "成功" },
    { returncode: 1, stdout: "" },
    { return_code: "SUCCESS", result_code: "SUCCESS" },
    { alipay_trade_refund_response: { code: "10000", msg: "Success" }, sign: "s" },
    { id: 7, response: { error: "the webhook's last answer" } },
  ])("HTTP 200 with %j succeeds", async (body) => {
    const { api, run } = await operation({});
    api.answer = json(body);
    expect(await run()).toEqual({ output: body });
  });

  test("a read may give the record of something that failed", async () => {
    const type = { "content-type": "application/json" };
    expect(await reading(type, '{"build":7,"success":false}')).toEqual({ build: 7, success: false });
    expect(await reading(type, '{"code":500,"msg":"down","data":[]}')).toBeUndefined();
  });

  test.each([
    { status: "failed" },
    { status: "error", error: "out of memory" },
    { status: "failed", code: 137, message: "killed" },
    { status: "retrying", error: "timed out" },
    { result: "FAILURE" },
    { id: 7, error: "out of memory" },
    { errors: [{ line: 3 }] },
    { data: { a: 1 }, error: "b is missing" },
  ])("a read gives %j as data", async (body) => {
    expect(await reading({}, JSON.stringify(body))).toBe(JSON.stringify(body));
  });

  test.each([{ error: "no such order" }, { errno: 2, errmsg: "无权限" }, { Response: { Error: { Code: "Denied" } } }])(
    "a read fails for %j",
    async (body) => {
      const { api, run } = await operation({}, { method: "get" });
      api.answer = json(body);
      expect(await run()).toEqual({ answered: JSON.stringify(body) });
    },
  );

  test.each([object({ status: string, error: string }), { type: "object" }])(
    "a change that records a failure succeeds when its own words come back (%#)",
    async (schema) => {
      const { api, run } = await operation(taking("application/json", schema), { method: "patch" });
      const fields = { status: "failed", error: "out of memory" };
      const input = schema.properties ? fields : { body: fields };
      api.answer = json({ id: 7, ...fields });
      expect(await run(input)).toHaveProperty("output");
      for (const reason of ["error", "message"]) {
        api.answer = json({ status: "failed", [reason]: "no such build" });
        expect(await run(input)).toHaveProperty("answered");
      }
      expect(api.requests).toHaveLength(3);
    },
  );

  test.each([
    [406, "CONFLICT", false],
    [423, "CONFLICT", false],
    [451, "CONFLICT", false],
    [408, "UNAVAILABLE", true],
    [425, "UNAVAILABLE", true],
  ])("a read that is answered %i gives the system's words", async (status, refused, retryable) => {
    const { api, run } = await operation({}, { method: "get" });
    api.answer = json({ error: "locked by Carol" }, status);
    expect(await run()).toEqual({ refused, retryable, message: `HTTP ${status} {"error":"locked by Carol"}` });
    expect(api.requests).toHaveLength(1);
  });

  test("a read that is answered 500 keeps the system's words from the caller", async () => {
    const { api, run } = await operation({}, { method: "get" });
    api.answer = json({ error: "no column foo" }, 500);
    expect(await run()).toEqual({ refused: "UNAVAILABLE", retryable: true, message: expect.not.stringMatching("foo") });
  });

  test("refusals find the words of an error, also where the system escapes them", async () => {
    const { api, run } = await operation({}, { fields: { refusals: [{ match: /余额/ }] } });
    api.answer = (response) => response.end('{"code":500,"msg":"\\u4f59\\u989d"}');
    expect(await run()).toMatchObject({ refused: "CONFLICT", message: '{"code":500,"msg":"余额"}' });
  });

  test("a reply that is cut off is in doubt if its body would have told", async () => {
    const cut = (response) => response.writeHead(200, { "content-length": 99 }).write("{", () => response.destroy());
    const [plain, ruled] = [await operation({}), await operation({}, { fields: { succeeded: () => true } })];
    plain.api.answer = cut;
    ruled.api.answer = cut;
    expect(await plain.run()).toMatchObject({ output: { status: 200 } });
    expect(await ruled.run()).toHaveProperty("lost");
  });

  test("402 is a refusal, an unusual 4xx is an answer, and 202 is not confirmed", async () => {
    const { api, run } = await operation({});
    api.answer = json({ error: "card declined" }, 402);
    expect(await run()).toMatchObject({ refused: "CONFLICT", message: expect.stringContaining("card declined") });
    api.answer = json("half done", 424);
    expect(await run()).toEqual({ answered: 'HTTP 424 "half done"' });
    api.answer = json({ job: 7 }, 202);
    expect(await run()).toEqual({ output: { job: 7, notConfirmed: expect.stringContaining("202") } });
  });
});

describe("servers", () => {
  async function addressed(servers, options = {}) {
    const [root, other] = [await restApi(), await restApi()];
    const paths = {
      "/a": { servers: servers(other), post: { operationId: "onPath" } },
      "/b": { servers: [{ url: root.baseUrl }], post: { operationId: "onOperation", servers: servers(other) } },
    };
    const document = { openapi: "3.1.0", servers: [{ url: root.baseUrl }], paths };
    const tools = await openApiTools({ document, tools: { "*": {} }, ...options.of?.(root, other) });
    for (const tool of tools)
      await tool.execute({ input: {}, principal: { id: "a" }, signal: AbortSignal.timeout(9000) });
    return [root, other].map(({ requests }) => requests.map(({ url }) => url));
  }
  const elsewhere = ({ baseUrl }) => [{ url: baseUrl.replace("v1", "{v}"), variables: { v: { default: "v2" } } }];

  test("a path's or an operation's own server gets its requests", async () => {
    expect(await addressed(elsewhere)).toEqual([[], ["/v2/a", "/v2/b"]]);
    const of = (_root, { baseUrl }) => ({ baseUrl });
    expect(await addressed(() => [{ url: "/files" }], { of })).toEqual([[], ["/files/a", "/files/b"]]);
  });

  test("a baseUrl that can't stand for it stops the start, unless the tool has its own", async () => {
    await expect(addressed(elsewhere, { of: ({ baseUrl }) => ({ baseUrl }) })).rejects.toThrow(
      "Give this tool a baseUrl",
    );
    const of = ({ baseUrl }) => ({ baseUrl, tools: { "*": { baseUrl } } });
    expect(await addressed(elsewhere, { of })).toEqual([["/v1/a", "/v1/b"], []]);
  });
});
