import { createRequire } from "node:module";

const { version } = createRequire(import.meta.url)("countersign/package.json") as { version: string };

/** How this package names itself to other programs. */
export const product = { name: "countersign", version };
