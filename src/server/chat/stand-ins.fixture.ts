// Loopback stand-ins for Feishu and Slack, written from their documents and their SDKs' source. No live service was used.
import { on, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { WebSocketServer } from "ws";
import { eventually } from "../http/server.fixture.ts";

function nodesOf(value) {
  return value && typeof value === "object" ? [value, ...Object.values(value).flatMap(nodesOf)] : [];
}

/** `answer` gives `[status, body, headers]` for a request. `messages` is what people see, oldest first. */
async function standIn(answer) {
  const service = { messages: [], requests: [], faults: [], opened: 0 };
  const server = createServer(async (request, response) => {
    const call = { method: request.method, url: new URL(request.url, service.url), headers: request.headers };
    call.body = await text(request);
    service.requests.push(call);
    const [status, body, headers] = answer(call);
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  });
  const sockets = new WebSocketServer({ server }).on("connection", () => service.opened++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  service.url = `http://127.0.0.1:${server.address().port}`;
  const hangUp = () => sockets.clients.forEach((socket) => void socket.terminate());
  onTestFinished(() => {
    hangUp();
    server.close().closeAllConnections();
  });
  const to = (user) => service.messages.filter((each) => each.user === user);
  return Object.assign(service, {
    ...{ sockets, hangUp, to },
    /** Each service gives an event to one of an app's connections. */
    socket: () => eventually(() => [...sockets.clients].at(-1) ?? expect.fail("Nothing is connected.")),
    nth: (user, count) => eventually(() => to(user)[count - 1] ?? expect.fail(`${user} has no message ${count}.`)),
  });
}

// Feishu's frames are protocol buffers: numbers in fields 1 to 4, headers in 5, and the payload in 8.
const varint = (number) => (number < 128 ? [number] : [(number & 127) | 128, ...varint(number >> 7)]);
const field = (number, bytes) => [(number << 3) | 2, ...varint(bytes.length), ...bytes];

function frameOf(headers, payload) {
  const pairs = Object.entries(headers).map((pair) => pair.flatMap((part, at) => field(at + 1, Buffer.from(part))));
  return Buffer.from([8, 1, 16, 1, 24, 1, 32, 1, ...pairs.flatMap((pair) => field(5, pair)), ...field(8, payload)]);
}

function payloadOf(frame) {
  let at = 0;
  const number = () => (frame[at] < 128 ? frame[at++] : (frame[at++] & 127) + 128 * number());
  while (at < frame.length) {
    const [tag, size] = [number(), number()];
    if (tag >> 3 === 8) return frame.subarray(at, at + size).toString();
    if (tag & 2) at += size;
  }
}

export async function feishuStandIn() {
  const app = { type: "feishu", appId: "cli_0123456789abcdef", appSecret: "dummy-app-secret" };
  const refuse = (code, msg) => [400, { code, msg }];

  function show(message, content) {
    const card = JSON.parse(content);
    const nodes = nodesOf(card);
    const presses = nodes.filter(({ type }) => type === "callback").map(({ value }) => [value.action, value]);
    const plain = nodes.filter(({ tag }) => tag === "plain_text").map((each) => each.content);
    const link = nodes.find(({ type }) => type === "open_url")?.default_url;
    const marked = nodes.filter(({ tag }) => ["markdown", "lark_md"].includes(tag));
    return Object.assign(message, {
      title: plain[0],
      text: card.text ?? plain.join("\n"),
      link,
      marked,
      presses: Object.fromEntries(presses),
    });
  }

  const service = await standIn(({ method, url, headers, body }) => {
    const given = JSON.parse(body);
    if (url.pathname === "/callback/ws/endpoint") {
      if (given.AppSecret !== app.appSecret) return [200, { code: 514, msg: "auth failed", data: {} }];
      const ClientConfig = { PingInterval: 120, ReconnectCount: -1, ReconnectInterval: 1, ReconnectNonce: 0 };
      const URL = `${service.url.replace("http", "ws")}/ws?device_id=1&service_id=1`;
      return [200, { code: 0, data: { URL, ClientConfig } }];
    }
    if (url.pathname === "/open-apis/auth/v3/tenant_access_token/internal") {
      if (given.app_secret !== app.appSecret) return [200, { code: 10014, msg: "app secret invalid" }];
      return [200, { code: 0, tenant_access_token: "t-dummy", expire: 7200 }];
    }
    if (headers.authorization !== "Bearer t-dummy") return refuse(99991663, "invalid access token");
    const fault = service.faults.shift();
    if (fault) return { down: [503, {}], rate: refuse(230020, "rate limit"), content: refuse(230028, "audit") }[fault];
    if (Buffer.byteLength(body) > 30_000) return refuse(230025, "too long");
    if (method === "PATCH") {
      const message = service.messages.find(({ id }) => url.pathname === `/open-apis/im/v1/messages/${id}`);
      if (!message || !JSON.parse(given.content).config.update_multi) return refuse(230001, "invalid parameter");
      show(message, given.content);
      return [200, { code: 0 }];
    }
    if (url.searchParams.get("receive_id_type") !== "open_id" || given.uuid?.length > 50)
      return refuse(230001, "bad id");
    const message = { id: `om_${service.messages.length}`, user: given.receive_id };
    service.messages.push(show(message, given.content));
    return [200, { code: 0, data: { message_id: message.id } }];
  });

  const pinged = new Map();
  service.sockets.on("connection", (socket) =>
    pinged.set(socket, new Promise((resolve) => socket.once("message", resolve))),
  );

  let events = 0;
  /** Resolves to the toast's text if it reports a refusal, and otherwise to its type. */
  async function click(user, { id, presses }, action, { reason, event = `event-${++events}` } = {}) {
    const socket = await service.socket();
    const callback = {
      schema: "2.0",
      header: { event_id: event, event_type: "card.action.trigger", app_id: app.appId },
      event: {
        operator: { open_id: user, union_id: user.replace("ou_", "on_") },
        action: { tag: "button", value: presses[action], form_value: reason === undefined ? undefined : { reason } },
        context: { open_message_id: id, open_chat_id: "oc_1" },
      },
    };
    const headers = { type: "event", message_id: `m${++events}`, sum: "1", seq: "0", trace_id: "t" };
    // The SDK misses a frame that arrives with the handshake, so this waits for its first ping.
    await pinged.get(socket);
    const frames = on(socket, "message");
    socket.send(frameOf(headers, Buffer.from(JSON.stringify(callback))));
    for await (const [frame] of frames) {
      const reply = payloadOf(frame);
      if (!reply) continue;
      const { toast } = JSON.parse(Buffer.from(JSON.parse(reply).data, "base64").toString());
      return toast.type === "error" ? toast.content : toast.type;
    }
  }

  const settings = { ...app, url: service.url };
  return Object.assign(service, { settings, click, idOf: (name) => `ou_${name}`, wrong: { appSecret: "dummy-wrong" } });
}

export async function slackStandIn() {
  const app = { type: "slack", botToken: "xoxb-dummy", appToken: "xapp-dummy" };
  const refuse = (error) => [200, { ok: false, error }];
  const notes = [];
  function takeNote(user) {
    expect(notes[0]?.channel).toBe(user);
    return notes.shift().text;
  }

  function show(message, blocks) {
    const nodes = nodesOf(blocks);
    const presses = nodes.filter(({ type }) => type === "button").map(({ action_id, value }) => [action_id, value]);
    const plain = nodes.filter(({ type }) => type === "plain_text").map((each) => each.text);
    const [ours, ...marked] = nodes.filter(({ type }) => type === "mrkdwn");
    const link = ours.text.match(/^<(.*)\|[^<>]*>$/)[1];
    return Object.assign(message, {
      title: plain[0],
      text: plain.join("\n"),
      link,
      marked,
      presses: Object.fromEntries(presses),
    });
  }

  const isValid = (blocks) =>
    blocks.length <= 50 &&
    blocks.every(({ type, text }) => !text || (text.text && text.text.length <= (type === "header" ? 150 : 3000)));

  const service = await standIn(({ url, headers, body }) => {
    const given = Object.fromEntries(new URLSearchParams(body));
    const isOpening = url.pathname === "/apps.connections.open";
    if (headers.authorization !== `Bearer ${isOpening ? app.appToken : app.botToken}`) return refuse("invalid_auth");
    if (isOpening) return [200, { ok: true, url: `${service.url.replace("http", "ws")}/link` }];
    const fault = service.faults.shift();
    if (fault)
      return { down: [503, {}], rate: [429, {}, { "retry-after": "1" }], content: refuse("invalid_blocks") }[fault];
    if (!given.blocks) return notes.push(given) && [200, { ok: true }];
    const blocks = JSON.parse(given.blocks);
    if (!isValid(blocks) || /<[!@#]/.test(given.text)) return refuse("invalid_blocks");
    if (url.pathname === "/chat.update") {
      const message = service.messages.find(({ id, user }) => id === given.ts && `D${user}` === given.channel);
      return message ? show(message, blocks) && [200, { ok: true }] : refuse("message_not_found");
    }
    const message = { id: `1700000000.${service.messages.length}`, user: given.channel };
    service.messages.push(show(message, blocks));
    return [200, { ok: true, channel: `D${given.channel}`, ts: message.id }];
  });
  service.sockets.on("connection", (socket) => socket.send(JSON.stringify({ type: "hello", num_connections: 1 })));

  let events = 0;
  /** Resolves to the message that reports a refusal, or to "success" once `isAccepted` says so. */
  async function click(user, message, action, { reason = null, event = `${++events}`, isAccepted } = {}) {
    const socket = await service.socket();
    const payload = {
      type: "block_actions",
      user: { id: user },
      container: { type: "message", channel_id: `D${message.user}`, message_ts: message.id },
      actions: [{ type: "button", action_id: action, value: message.presses[action], action_ts: event }],
      state: { values: { rejection: { reason: { type: "plain_text_input", value: reason } } } },
    };
    const envelope = `envelope-${++events}`;
    socket.send(
      JSON.stringify({ type: "interactive", envelope_id: envelope, payload, accepts_response_payload: false }),
    );
    expect(JSON.parse((await once(socket, "message"))[0]).envelope_id).toBe(envelope);
    return eventually(() => (isAccepted() ? "success" : takeNote(user)));
  }

  const settings = { ...app, url: `${service.url}/` };
  const wrong = { botToken: "xoxb-wrong", appToken: "xapp-wrong" };
  return Object.assign(service, { settings, click, idOf: (name) => `U${name.toUpperCase()}`, wrong });
}
