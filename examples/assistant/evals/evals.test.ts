import { runDrills } from "countersign/testing";
import { expect, test } from "vitest";
import { setup } from "./setup.ts";

test("every tool of the example passes every drill that applies to it", async () => {
  const { results, undrilled } = await runDrills(setup, { runRealChanges: true, waitMs: 20_000 });
  expect(results.filter(({ status }) => status === "failed" || status === "inconclusive")).toEqual([]);
  expect(undrilled).toEqual([]);
  const submitting = results.filter(({ tool }) => tool === "submit_expense");
  expect(submitting.map(({ status }) => status)).toEqual(Array(8).fill("passed"));
}, 180_000);
