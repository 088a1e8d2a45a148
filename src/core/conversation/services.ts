import type { Skills } from "../model/host.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import type { Toolsets } from "./toolsets.ts";

/** The pipeline, and what a conversation adds to it. */
export interface ConversationServices extends PipelineServices {
  toolsets: Toolsets;
  discoveryThreshold: number;
  skills?: Skills;
}
