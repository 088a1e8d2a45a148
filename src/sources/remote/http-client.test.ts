import { once } from "node:events";
import { createServer } from "node:http";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { exchangeText, fetchUpstream, ReplyTooLarge } from "./http-client.ts";

async function serving(handle) {
  const paths = [];
  const server = createServer((request, response) => {
    paths.push(request.url);
    handle(response, request);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, paths };
}

const exchange = (url, init = {}, mostBytes = 100_000) => exchangeText(url, init, mostBytes, JSON.parse);

describe.each([
  ["fetchUpstream", fetchUpstream],
  ["exchangeText", exchange],
])("%s", (_name, send) => {
  test.each([
    ["gzip", gzipSync],
    ["deflate", deflateSync],
    ["br", brotliCompressSync],
  ])("a %s reply is unpacked, and the limit is on what it unpacks to", async (encoding, pack) => {
    const { url } = await serving((response) =>
      response.writeHead(200, { "content-encoding": encoding }).end(pack("单".repeat(2000))),
    );
    expect(await (await send(url)).text()).toBe("单".repeat(2000));
    await expect((await send(url, {}, 4000)).text()).rejects.toBeInstanceOf(ReplyTooLarge);
  });

  test("a reply that only claims an encoding, or is empty, is read as it is", async () => {
    const { url } = await serving((response, { url: path }) =>
      response.writeHead(200, { "content-encoding": path.slice(1) }).end(path === "/gzip" ? "" : "plain"),
    );
    const texts = ["UTF-8", "none", "Identity", "gzip"].map(async (name) => (await send(`${url}/${name}`)).text());
    expect(await Promise.all(texts)).toEqual(["plain", "plain", "plain", ""]);
  });

  test("many requests share a signal without a warning", async () => {
    const { url } = await serving((response) => response.end());
    const warn = vi.spyOn(process, "emitWarning");
    onTestFinished(() => warn.mockRestore());
    const { signal } = new AbortController();
    await Promise.all(Array.from({ length: 20 }, () => send(url, { signal })));
    expect(warn.mock.calls.filter(([warning]) => /listeners/.test(warning))).toEqual([]);
  });

  test("a request is sent once, whatever becomes of it", async () => {
    const { url, paths } = await serving((response, { url: path }) =>
      path === "/cut" ? response.destroy() : response.writeHead(Number(path.slice(1)), { location: "/200" }).end(),
    );
    const post = (path) => send(url + path, { method: "POST", body: "x" });
    for (const status of [204, 307, 401, 503]) expect((await post(`/${status}`)).status).toBe(status);
    await expect(post("/cut")).rejects.toThrow();
    expect(paths).toEqual(["/204", "/307", "/401", "/503", "/cut"]);
  });

  test("a reply that is cut short is an error, and a byte order mark is not", async () => {
    const { url } = await serving((response, { url: path }) =>
      path === "/cut"
        ? response.writeHead(200, { "content-length": 9 }).write("12", () => response.destroy())
        : response.end("\uFEFF[1]"),
    );
    await expect(send(`${url}/cut`).then((response) => response.json())).rejects.toThrow();
    expect(await (await send(url)).json()).toEqual([1]);
  });

  test("an event stream arrives as it is written, has the limit for each line, and ends when it is stopped", async () => {
    let stream = null;
    const { url } = await serving((response) => {
      stream = response.writeHead(200, { "content-type": "text/event-stream" });
      response.flushHeaders();
    });
    const stop = new AbortController();
    const reader = (await send(url, { signal: stop.signal }, 10)).body.getReader();
    for (const line of ["data: 1\n", "data: 2\n"]) {
      stream.write(line);
      expect(Buffer.from((await reader.read()).value).toString()).toBe(line);
    }
    const [reading, closed] = [reader.read(), once(stream, "close")];
    stop.abort();
    await expect(reading).rejects.toThrow();
    await closed;

    const quiet = (await send(url)).body.getReader();
    await Promise.all([once(stream, "close"), quiet.read(), quiet.cancel()]);

    const flooded = await send(url, {}, 10);
    stream.write("data: far too long");
    await Promise.all([expect(flooded.text()).rejects.toBeInstanceOf(ReplyTooLarge), once(stream, "close")]);
  });
});

test("a password in the address is refused, and not repeated", async () => {
  const { url, paths } = await serving((response) => response.end());
  const error = await exchange(url.replace("//", "//ann:hunter2@")).catch((reason) => reason);
  expect([error.message, paths]).toEqual(["An address can't hold a user name or password. Put them in a header.", []]);
});
