import { randomUUID } from "node:crypto";
import { DefinitionError } from "../../core/model/errors.ts";
import { type Awaitable, isRecord, type Json } from "../../core/model/json.ts";
import { toJson } from "../../core/results/normalise.ts";
import type { Runtime } from "../../runtime/contract.ts";
import type { RuntimeOptions } from "../../runtime/options.ts";
import type { DrillSample } from "../drills/sample.ts";

/** An application on its test back end: the options of `createRuntime`, without a store. */
export interface TestBed extends Omit<RuntimeOptions, "store" | "clock" | "engine"> {
  /** Reads the business system's own records. It must give the same value until something changes them. */
  state?: () => unknown;
  /** One valid call for each tool to drill. */
  samples?: readonly DrillSample[];
  close?: () => unknown;
}

/** Gives a fresh back end, in the same starting state, each time that it is called. */
export type Setup = () => Awaitable<TestBed>;

export async function withBed<Result>(setup: Setup, work: (bed: TestBed) => Promise<Result>): Promise<Result> {
  const bed = await setup();
  if (!isRecord(bed as unknown)) throw new DefinitionError("setup() must return { tools, principal, ... }.");
  try {
    return await work(bed);
  } finally {
    await bed.close?.();
  }
}

/** A copy, which later changes to the back end leave as it is. */
export async function stateOf(bed: TestBed): Promise<Json | undefined> {
  return bed.state && toJson(await bed.state());
}

/** A started runtime for the bed. Its ledger is in memory, unless `overrides` has a store. */
export async function startRuntime(bed: TestBed, overrides: Partial<RuntimeOptions>): Promise<Runtime> {
  const { state: _state, samples: _samples, close: _close, ...options } = bed;
  // Imported late, so that a program that only wants the scripted model loads no database driver.
  const [{ createRuntime }, { sqlite }] = await Promise.all([
    import("../../runtime/create-runtime.ts"),
    import("../../stores/sqlite/index.ts"),
  ]);
  const store = overrides.store ?? sqlite(":memory:");
  const runtime = createRuntime({ ...options, secret: randomUUID(), ...overrides, store });
  await runtime.start();
  return runtime;
}
