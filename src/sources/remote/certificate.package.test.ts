import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { requestFailure } from "../mcp/failures.ts";
import { scratchFolder } from "../mcp/seats.fixture.ts";
import { fetchUpstream } from "./http-client.ts";

test("a change to a server whose certificate is not accepted fails, with the reason", async () => {
  const cwd = scratchFolder();
  const line = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key -out cert";
  execFileSync("openssl", line.split(" "), { cwd, stdio: "ignore" });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(cwd, name)));
  const requests = [];
  const server = createServer({ key, cert }, (request, response) => response.end(String(requests.push(request))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const error = await fetchUpstream(`https://127.0.0.1:${server.address().port}`, { method: "POST" }).catch(
    (thrown) => thrown,
  );
  expect(requestFailure(error, { isChange: true })).toMatchObject({
    code: "UNAVAILABLE",
    message: expect.stringContaining("not accepted (DEPTH_ZERO_SELF_SIGNED_CERT)"),
  });
  expect(requests).toEqual([]);
});
