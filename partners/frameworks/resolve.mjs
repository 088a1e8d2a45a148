// Preload with `node --import`. In an application, Countersign and its peers share one node_modules. Here the
// frameworks are in this folder and Countersign is the checkout's source, so each is told where to find the other.
import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";

process.env.OPENAI_AGENTS_DISABLE_TRACING = "1";
for (const name of ["LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"]) {
  delete process.env[name];
}

const here = new URL("package.json", import.meta.url);
const checkout = new URL("../../package.json", import.meta.url);
const partners = Object.keys(JSON.parse(readFileSync(here, "utf8")).dependencies);
const { exports: entryPoints } = JSON.parse(readFileSync(checkout, "utf8"));

const isIn = (name, specifier) => specifier === name || specifier.startsWith(`${name}/`);

registerHooks({
  resolve(specifier, context, next) {
    if (context.parentURL?.includes("/node_modules/")) return next(specifier, context);
    if (isIn("countersign", specifier)) {
      const source = entryPoints[specifier.replace("countersign", ".")]?.["countersign-source"];
      if (source) return next(new URL(source, checkout).href, context);
    }
    const isPartner = partners.some((name) => isIn(name, specifier));
    return next(specifier, isPartner ? { ...context, parentURL: here.href } : context);
  },
});
