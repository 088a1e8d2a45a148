export { type DrillOptions, type DrillReport, type DrillResult, runDrills } from "../drills/run-drills.ts";
export type { DrillName, DrillSample } from "../drills/sample.ts";
export { type Comparison, compareResults } from "../eval/compare.ts";
export { type EvalOptions, evaluate } from "../eval/evaluate.ts";
export type { EvalResult } from "../eval/result.ts";
export { defineSuite, type EvalCase, type Suite } from "../eval/suite.ts";
export { type FakeClock, fakeClock } from "./fake-clock.ts";
export {
  type Script,
  type ScriptContext,
  type ScriptedReply,
  type ScriptedResult,
  type ScriptFunction,
  scriptedModel,
} from "./scripted-model.ts";
export type { Setup, TestBed } from "./test-bed.ts";
export { type TestToolOptions, testTool } from "./test-tool.ts";
