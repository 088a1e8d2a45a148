import type { Tool } from "../../core/model/tool.ts";
import type { TestBed } from "../testing/test-bed.ts";
import type { DrillSample } from "./sample.ts";
import type { Stage } from "./stage.ts";
import type { Verdict } from "./verdict.ts";

/** What a drill is given. The sample has already succeeded once, on a stage of its own. */
export interface Subject {
  /** For their declarations only: each stage has its own, bound to its own back end. */
  tool: Tool;
  sample: DrillSample;
  /** The sample was held for approval. */
  wasHeld: boolean;
  /** The bed's `state()` shows the sample's effect. Without that, effects are judged by `execute` and its replies. */
  seesEffect: boolean;
  /** `adjust` replaces options of the bed for this scene. */
  onStage<Result>(
    scene: (stage: Stage) => Promise<Result>,
    adjust?: (bed: TestBed, sample: DrillSample) => Partial<TestBed>,
  ): Promise<Result>;
}

export type Drill = (subject: Subject) => Promise<Verdict>;
