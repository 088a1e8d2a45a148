import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const folders = "{src,test,examples,console}";
/** Suites that take minutes or need something beyond Node.js, named by their files: `ledger.postgres.test.ts`. */
const suites = ["data", "postgres", "browser", "package", "slow", "live"];

function project(name: string, include: string, exclude: string[], testTimeout: number) {
  return {
    ssr: { resolve: { conditions: ["countersign-source", "node"] } },
    test: {
      name,
      include: [include],
      exclude: ["**/node_modules/**", ...exclude],
      // Loading the source again for each of its files would double the unit suite's time.
      isolate: name !== "unit",
      globalSetup: name === "browser" ? ["console/test/build.fixture.ts"] : [],
      unstubEnvs: true,
      testTimeout,
      hookTimeout: testTimeout,
    },
  };
}

export default defineConfig({
  test: {
    // Most tests wait for a disk or a timer, so no core is kept back.
    maxWorkers: availableParallelism(),
    projects: [
      project("unit", `${folders}/**/*.test.ts`, [`**/*.{${suites.join(",")}}.test.ts`], 60_000),
      ...suites.map((suite) => project(suite, `${folders}/**/*.${suite}.test.ts`, [], 300_000)),
    ],
  },
});
