import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "vite";

export interface Bundle {
  program: string;
  remove(): void;
}

/** A node starts five times faster from a bundle than from source, and a run starts hundreds. */
export async function bundleNode(): Promise<Bundle> {
  // Inside the checkout, so that the database drivers resolve.
  const cache = fileURLToPath(new URL("../../.cache/", import.meta.url));
  mkdirSync(cache, { recursive: true });
  const outDir = mkdtempSync(join(cache, "chaos-"));
  await build({
    configFile: false,
    logLevel: "error",
    ssr: {
      noExternal: true,
      external: ["pg", "@photostructure/sqlite"],
      resolve: { conditions: ["countersign-source", "node"] },
    },
    build: { ssr: fileURLToPath(new URL("node.ts", import.meta.url)), outDir },
  });
  return { program: join(outDir, "node.js"), remove: () => rmSync(outDir, { recursive: true, force: true }) };
}
