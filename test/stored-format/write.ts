// npm run store:sample writes this release's sample store. Once released, a sample is never written again.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import manifest from "countersign/package.json" with { type: "json" };
import { withStore } from "../../src/cli/open-store.ts";
import { erasePrincipal } from "../../src/core/audit/erasure.ts";
import { clockFrom, propose, secret, startScenario, writtenAt } from "./scenario.fixture.ts";

const folder = mkdtempSync(join(tmpdir(), "countersign-sample-"));
const path = join(folder, "store.db");
const clock = clockFrom(writtenAt);
const runtime = await startScenario(path, clock, []);
await propose(runtime, "alice", "settled", 100);
await propose(runtime, "alice", "unanswered", 100);
await propose(runtime, "bob", "erased", 100);
await propose(runtime, "alice", "half-signed", 900);
await runtime.as("alice").run("clerk", { prompt: "Pay by-agent." });
await runtime.as("alice").run("instalments");
for (const { id, digest } of await runtime.as("manager1").approvals())
  await runtime.as("manager1").approve(id, { digest });
await runtime.close();
await withStore(path, (store) =>
  erasePrincipal(store, [secret], clock.now(), { id: "bob", tenant: "acme" }, "operator"),
);

writeFileSync(new URL(`${manifest.version}.sqlite.gz`, import.meta.url), gzipSync(readFileSync(path)));
rmSync(folder, { recursive: true });
await import("./write-mid-work.ts");
