import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { isAnsweredError, isRefusal } from "../../core/model/errors.ts";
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

/** One operation, "op", on a loopback API. `run` validates its input as the runtime does. */
async function operation(node, { method = "post", path = "/op", root, fields = {} } = {}) {
  const api = await restApi();
  const document = {
    ...(root ?? { openapi: "3.0.3" }),
    paths: { [path]: { [method]: { operationId: "op", ...node } } },
  };
  const [tool] = await openApiTools({ document, baseUrl: api.baseUrl, tools: { op: fields } });
  async function run(given = {}, attempt = 1) {
    const checked = await checkTool(tool).input.validate(given);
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
  ])("HTTP 200 with %j is an answered error", async (body) => {
    const { api, run } = await operation({});
    api.answer = json(body);
    expect(await run()).toEqual({ answered: JSON.stringify(body) });
    api.answer = (response) => response.setHeader("content-type", "text/plain").end(JSON.stringify(body));
    expect(await run()).toEqual({ answered: JSON.stringify(body) });
  });

  test.each([
    { code: 0, msg: "" },
    { code: 200, msg: "已提交" },
    { code: "10000", msg: "Success" },
    { code: 1, msg: "x", success: true },
    { errcode: 0, errmsg: "ok" },
    { code: "SPRING10", message: "10% off" },
    { code: 4711, name: "Cologne" },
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
