import type { Kernel } from "../../core/kernel.ts";
import type { Call } from "../../core/model/call.ts";
import { displayNameOf } from "../../core/model/principal.ts";
import { localize, renderMessage } from "../../core/model/text/index.ts";
import { principalsOf } from "../http/people.ts";
import { type Reader, timeFor } from "./reader.ts";
import { chatWords } from "./words.ts";

export type Tone = "waiting" | "good" | "bad" | "over";

/** Why a card can no longer be decided. */
export interface Ending {
  label: string;
  tone: Tone;
  text?: string;
  /** The approval still awaits other people. */
  isOpen?: true;
}

async function rejection(kernel: Kernel, call: Call, { language }: Reader): Promise<Ending> {
  const words = chatWords[language];
  const event = (await kernel.store.events(call.id)).findLast(({ type }) => type === "rejected");
  const { by, reason }: { by?: string; reason?: string } = JSON.parse(event?.payload ?? "{}");
  const name = by && localize(displayNameOf(await principalsOf(kernel)(by)), language);
  const label = name ? words.rejectedBy(name) : words.rejected;
  return { label, tone: "bad", text: reason };
}

/** How things stand for a card that showed `digest`. It gives nothing while that very approval is open. */
export async function endingOf(
  kernel: Kernel,
  call: Call | undefined,
  digest: string,
  reader: Reader,
): Promise<Ending | undefined> {
  const words = chatWords[reader.language];
  if (!call?.approval || call.erased) return { label: words.gone, tone: "over" };
  if (call.approval.digest !== digest) return { label: words.changed, tone: "over" };
  const expired: Ending = { label: words.expired, tone: "over" };
  const unknown: Ending = { label: words.unknown, tone: "waiting" };
  switch (call.state) {
    case "held":
      return kernel.clock.now() >= call.approval.expiresAt ? expired : undefined;
    case "expired":
      return expired;
    case "cancelled":
      return { label: call.replacedBy ? words.edited : words.cancelled, tone: "over" };
    case "checking":
    case "ready":
    case "running":
      return call.doubt ? unknown : { label: words.approved, tone: "good", text: words.running };
    case "repeated":
      return { label: words.approved, tone: "good" };
    // A card is not followed past this, so it says only what stays true if the call is undone.
    case "succeeded": {
      if (call.appliedBy !== undefined) return { label: words.applied, tone: "over" };
      const time = timeFor(reader, new Date(call.settledAt ?? call.createdAt).toISOString());
      return { label: words.approved, tone: "good", text: words.ran(time) };
    }
    case "unknown":
    case "errored":
      return unknown;
    case "denied":
    case "failed":
      if (call.error.code === "REJECTED" && call.state === "denied") return rejection(kernel, call, reader);
      return { label: words.failed, tone: "bad", text: renderMessage(call.error, reader.language, reader) };
  }
}
