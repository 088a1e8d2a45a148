export type * from "../../../examples/assistant/demo/wire.ts";
export type * from "../../../src/server/http/wire.ts";
