import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "countersign-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** How to start the stdio fixture, and what it has really booked. */
export function seatServer() {
  const ledger = join(scratchFolder(), "seats.txt");
  return {
    address: {
      command: process.execPath,
      args: [fileURLToPath(new URL("stdio-server.fixture.mjs", import.meta.url)), ledger],
    },
    booked: () => (existsSync(ledger) ? readFileSync(ledger, "utf8").split("\n").filter(Boolean) : []),
    describeAs: (description) => writeFileSync(`${ledger}.description`, description),
  };
}
