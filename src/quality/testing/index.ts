export { type FakeClock, fakeClock } from "./fake-clock.ts";
export {
  type Script,
  type ScriptContext,
  type ScriptedReply,
  type ScriptedResult,
  type ScriptFunction,
  scriptedModel,
} from "./scripted-model.ts";
