import { defineConfig } from "vitest/config";

export default defineConfig({
  ssr: { resolve: { conditions: ["countersign-source", "node"] } },
  test: { include: ["*.test.ts"], testTimeout: 300_000, hookTimeout: 300_000, maxWorkers: 1 },
});
