import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

function findChromium(): string {
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)));
  const found = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!found) throw new Error("These tests need Chromium. Put it on PATH, or set CHROMIUM to its path.");
  return found;
}

export function launchChromium() {
  return chromium.launch({
    executablePath: findChromium(),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
}

/** Builds the console as it is shipped, into a folder of its own, and starts a browser. */
export async function buildAndLaunch() {
  const folder = mkdtempSync(join(tmpdir(), "console-"));
  execFileSync(
    process.execPath,
    ["node_modules/vite/bin/vite.js", "build", "--config", "console/vite.config.ts", "--outDir", folder],
    { cwd: fileURLToPath(new URL("../..", import.meta.url)), env: { ...process.env, NODE_ENV: "production" } },
  );
  const browser = await launchChromium();
  return {
    folder,
    browser,
    async close() {
      await browser.close();
      rmSync(folder, { recursive: true });
    },
  };
}

export const desktop = { viewport: { width: 1440, height: 900 } };
export const phone = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };
