import type { Skills } from "../model/host.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import type { Outlines } from "./outlines.ts";
import type { Toolsets } from "./toolsets.ts";

/** The pipeline, and what a conversation adds to it. */
export interface ConversationServices extends PipelineServices {
  toolsets: Toolsets;
  outlines: Outlines;
  discoveryThreshold: number;
  skills?: Skills;
}
