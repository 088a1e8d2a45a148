import { readdir, readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join, relative, sep } from "node:path";
import { getMimeType } from "hono/utils/mime";
import { HttpProblem } from "./problem.ts";

function builtFolder(): string {
  return join(dirname(createRequire(import.meta.url).resolve("countersign/package.json")), "dist", "console");
}

async function filesIn(folder: string): Promise<Map<string, string>> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true }).catch((cause) => {
    throw new HttpProblem("NOT_FOUND", "The console has not been built. Run `npm run build`.", { cause });
  });
  const files = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  return new Map(files.map((file) => [`/${relative(folder, file).replaceAll(sep, "/")}`, file]));
}

/** Serves the console's build. A request picks from a list of its files, and never becomes part of a file's path. */
export function consoleFiles(folder?: string): (path: string) => Promise<Response | undefined> {
  let files: Map<string, string> | undefined;
  return async (path) => {
    // Listing again with each page load picks up a new build.
    if (path === "/" || !files) files = await filesIn(folder ?? builtFolder());
    const file = files.get(path === "/" ? "/index.html" : path);
    if (!file) return undefined;
    return new Response(await readFile(file), {
      headers: {
        "content-type": getMimeType(file) ?? "application/octet-stream",
        "cache-control": path.startsWith("/assets/") ? "public, max-age=31536000, immutable" : "no-cache",
      },
    });
  };
}
