import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { fetchUpstream, ReplyTooLarge } from "./http-client.ts";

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

test("a packed reply is unpacked, and the limit is on what it unpacks to", async () => {
  const { url } = await serving((response) =>
    response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync("a".repeat(5000))),
  );
  expect(await (await fetchUpstream(url)).text()).toBe("a".repeat(5000));
  await expect((await fetchUpstream(url, {}, 4000)).text()).rejects.toBeInstanceOf(ReplyTooLarge);
});

test("a request is sent once, whatever becomes of it", async () => {
  const { url, paths } = await serving((response, { url: path }) =>
    path === "/cut" ? response.destroy() : response.writeHead(Number(path.slice(1)), { location: "/200" }).end(),
  );
  const post = (path) => fetchUpstream(url + path, { method: "POST", body: "x" });
  for (const status of [307, 401, 503]) expect((await post(`/${status}`)).status).toBe(status);
  await expect(post("/cut")).rejects.toThrow();
  expect(paths).toEqual(["/307", "/401", "/503", "/cut"]);
});
