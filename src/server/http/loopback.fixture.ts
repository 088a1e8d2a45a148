import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** Serves `handle` on a free loopback port until the test ends, and gives its address. */
export async function onLoopback(handle) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
