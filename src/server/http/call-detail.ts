import { rowMismatchOf } from "../../core/audit/rows.ts";
import type { Kernel } from "../../core/kernel.ts";
import type { CallView } from "../../core/model/api.ts";
import { actsIn } from "../../reporting/acts.ts";
import type { Visitor } from "../auth/visitors.ts";
import { peopleAmong, principalsOf } from "./people.ts";
import type { CallDetail } from "./wire.ts";

export function wordingOfTool({ tools }: Kernel, name: string): CallDetail["wording"] {
  const tool = tools.get(name)?.definition;
  return tool && { title: tool.title, fields: tool.fields };
}

/** Adds who did what to a call that the visitor may see. Every page tells a call's present state from this. */
export async function describeCall(
  kernel: Kernel,
  visitor: Visitor,
  view: CallView,
  principalOf = principalsOf(kernel),
): Promise<CallDetail> {
  const { store } = kernel;
  const [[call], events] = await Promise.all([store.calls([view.id]), store.events(view.id)]);
  const acts = actsIn(events);
  const deciders = [...acts, ...(view.approval?.signatures ?? [])].flatMap((each) => [each.by, each.for]);
  const isOwn = visitor.owns(view);
  const isInEffect = view.state === "succeeded" && (view.compensation?.state ?? "failed") === "failed";
  const tool = kernel.tools.get(view.tool)?.definition;
  return {
    ...view,
    acts,
    people: await peopleAmong(principalOf, visitor, [view.principal, view.delegate, ...deciders]),
    connect: isOwn ? (call?.connect ?? view.error?.connect) : undefined,
    mismatch: await rowMismatchOf(store, view.id, { call, events }),
    canUndo: isOwn && isInEffect && view.appliedBy === undefined && tool?.undo !== undefined,
    wording: wordingOfTool(kernel, view.tool),
  };
}
