import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import pg from "pg";
import { onTestFinished } from "vitest";

/** AuthenticationOk, then ReadyForQuery. */
const welcome = Buffer.from("R\0\0\0\b\0\0\0\0Z\0\0\0\x05I", "latin1");
const terminate = "X".charCodeAt(0);

/** Stands for a pooler in transaction mode with one server connection, lent to whoever spoke last. Gives its URL. */
export async function transactionPooler(url: string): Promise<string> {
  const backend = new pg.Client(url);
  await backend.connect();
  const shared = backend.connection.stream.removeAllListeners("data");
  backend.on("error", () => {});
  let borrower: Socket | undefined;
  shared.on("data", (reply) => borrower?.write(reply));
  const pooler = createServer((client) => {
    client.once("data", () => {
      client.write(welcome);
      client.on("data", (request) => {
        if (request[0] === terminate) return;
        borrower = client;
        shared.write(request);
      });
    });
  });
  await once(pooler.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    pooler.close();
    shared.destroy();
  });
  return Object.assign(new URL(url), { port: (pooler.address() as AddressInfo).port }).href;
}
