// Builds the page when the server starts. An application would leave this to its own bundler.
import { join } from "node:path";
import { build } from "esbuild";
import { printedSlip } from "../assistant/company/picture.ts";

const checkout = join(import.meta.dirname, "../..");

const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Support desk</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/page.css">
<div id="root"></div>
<script type="module" src="/page.js"></script>
</html>`;

export async function pageFiles(modelName: string): Promise<{ path: string; type: string; content: BodyInit }[]> {
  const { outputFiles } = await build({
    entryPoints: [join(import.meta.dirname, "page.tsx")],
    outdir: "page",
    write: false,
    bundle: true,
    format: "esm",
    platform: "browser",
    jsx: "automatic",
    define: { "process.env.NODE_ENV": '"production"', MODEL_NAME: JSON.stringify(modelName) },
    // In this checkout, Countersign is its source and the AI SDK is in partners/frameworks. They must share one React.
    conditions: ["countersign-source"],
    nodePaths: [join(checkout, "partners/frameworks/node_modules")],
    absWorkingDir: checkout,
    alias: { react: "react" },
  });
  const built = (extension: string): string => outputFiles.find(({ path }) => path.endsWith(extension))?.text ?? "";
  const receipt = printedSlip(["Post office", "Parcel 2 kg", "Total 23.00"]);
  return [
    { path: "/", type: "text/html", content: html },
    { path: "/page.js", type: "text/javascript", content: built(".js") },
    { path: "/page.css", type: "text/css", content: built(".css") },
    { path: "/receipt.png", type: "image/png", content: new Uint8Array(receipt) },
  ];
}
