export { readTrace, type TraceSubject } from "./read-trace.ts";
export type { OfferedTool, Trace, TraceCall, TraceEvent, TraceStep, TraceTurn } from "./trace.ts";
export { traceTree } from "./tree.ts";
