import type { JsonObject } from "../model/json.ts";
import type { Provenance, ValueOrigin } from "../model/provenance.ts";
import { explained } from "../model/provenance.ts";
import { say } from "../model/text/phrase.ts";
import type { SourceName, Told } from "../model/text/reader.ts";
import { type Field, fieldsOf } from "../results/fields.ts";
import { isHiddenArgument, redactText } from "../results/redact.ts";
import { redacted } from "../results/secrets.ts";
import { clip } from "../results/text.ts";
import { liftedText } from "./lifting.ts";
import type { Memory, Vouched } from "./memory.ts";
import type { Sighting, Source } from "./sighting.ts";
import { destinationsIn, isSink, type JudgedTool } from "./sinks.ts";
import { brokenAddressesIn, isAddress, keyOf, tokensOf } from "./tokens.ts";

export const mostSuspicious = 20;
const mostUnsuspicious = 12;
const longestValue = 200;

/** Whether the host vouches for a destination. */
type IsKnown = (value: string) => boolean;

/** A value as an origin has it. Two long values may read the same. */
export function shownValue(text: string): string {
  return clip(text, longestValue);
}

/** Applies the rules of `"if-influenced"`. They allow by known origin, and never look for bad words. */
export function judge(memory: Memory, tool: JudgedTool, args: JsonObject, isKnown: IsKnown = () => false): Provenance {
  if (memory.overflowed) {
    return { untrustedRead: true, influenced: true, origins: [aboutTheCall(say("too_long_to_trace"))] };
  }
  const fields = fieldsOf(args, tool.sinks).filter((field) => field.kind !== "boolean");
  const judgement = new Judgement(memory, tool, isKnown);
  for (const field of fields) if (isSink(tool, field)) judgement.sink({ ...field, selected: true });
  for (const field of fields) if (!isSink(tool, field)) judgement.payload({ ...field, selected: false });
  return judgement.finish();
}

class Judgement {
  readonly #memory: Memory;
  readonly #tool: JudgedTool;
  readonly #suspicious: ValueOrigin[] = [];
  readonly #unsuspicious: ValueOrigin[] = [];
  readonly #isKnown: IsKnown;
  #hasSink = false;

  constructor(memory: Memory, tool: JudgedTool, isKnown: IsKnown) {
    this.#isKnown = isKnown;
    this.#memory = memory;
    this.#tool = tool;
  }

  sink(field: Field): void {
    const { untrustedRead } = this.#memory;
    const { irreversible = false } = this.#tool;
    this.#hasSink = true;
    const whole = this.#memory.vouchForTarget(field.text);
    for (const value of whole ? [field.text] : destinationsIn(field.text)) {
      const vouched = whole ?? this.#memory.vouchForTarget(value) ?? this.#known(value);
      if (vouched?.origin === "trusted" && irreversible && untrustedRead) {
        this.#note(field, value, true, vouched, "value_not_named");
      } else this.#note(field, value, !vouched && (untrustedRead || irreversible), vouched);
    }
  }

  payload(field: Field): void {
    const { untrustedRead } = this.#memory;
    const tokens = tokensOf(field.text);
    const addresses = new Set(tokens.filter(isAddress));
    for (const address of addresses) {
      const written = tokens.length === 1 ? field.text : address;
      const vouched = this.#memory.vouchFor([address]) ?? this.#known(address);
      this.#note(field, written, untrustedRead && !vouched, vouched);
    }
    for (const address of new Set(brokenAddressesIn(field.text))) {
      if (addresses.has(address)) continue;
      const vouched = this.#memory.vouchFor(tokensOf(address)) ?? this.#known(address);
      this.#note(field, address, untrustedRead && !vouched, vouched);
    }
    if (field.kind === "key" && tokens.length === 1) return;
    if (addresses.size === 1 && tokens.length === 1) return;
    const mayCopy = untrustedRead && this.#tool.effect !== "read" && !this.#memory.vouchFor(tokens);
    const copy = mayCopy ? liftedText(this.#memory, field.text, this.#hasSink) : undefined;
    if (!copy) {
      if (field.kind !== "key") this.#note(field, field.text, false);
      return;
    }
    this.#add(field, field.text, copy.tooMuch, () => {
      const sighting = copy.sighting();
      return { origin: "untrusted", sighting, says: "value_copied" };
    });
  }

  finish(): Provenance {
    const { untrustedRead } = this.#memory;
    if (untrustedRead && this.#tool.irreversible && !this.#hasSink) {
      this.#suspicious.push(aboutTheCall(say("no_named_target")));
    }
    const origins = [...this.#suspicious, ...this.#unsuspicious];
    return { untrustedRead, influenced: this.#suspicious.length > 0, origins };
  }

  #known(value: string): Vouched | undefined {
    return this.#isKnown(value) ? { origin: "trusted", source: { kind: "host" }, excerpt: "" } : undefined;
  }

  #note(field: Field, value: string, suspicious: boolean, found?: Vouched, says: Trace["says"] = "value_from"): void {
    this.#add(field, value, suspicious, () => {
      const vouched = found ?? (field.selected ? undefined : this.#memory.vouchFor(tokensOf(value)));
      if (vouched) return { origin: vouched.origin, sighting: vouched, says };
      const { untrusted, honest } = this.#memory;
      // A model often adds a scheme to a link that was written without one.
      const sighting = untrusted.find(value) ?? (/^\S+$/.test(value) ? untrusted.find(keyOf(value)) : undefined);
      if (!sighting) return { origin: "unknown", says: "value_unknown" };
      return { origin: "untrusted", sighting, says: honest.find(value) ? "value_in_part" : "value_only_in" };
    });
  }

  /** Tracing is the costly part, so it is done only for the values that will be listed. */
  #add(field: Field, text: string, suspicious: boolean, trace: () => Trace): void {
    const list = suspicious ? this.#suspicious : this.#unsuspicious;
    if (list.length >= (suspicious ? mostSuspicious : mostUnsuspicious)) return;
    const { origin, sighting, says } = trace();
    const isSecret = isHiddenArgument(field.path, field.kind === "key" ? "" : field.name, this.#tool.secrets);
    const value = isSecret ? redacted : shownValue(text);
    const path = clip(field.path, longestValue);
    const about = { value: clip(value, 80), path };
    list.push({
      path,
      value,
      origin,
      ...(sighting?.source.name !== undefined && { source: sighting.source.name }),
      ...(sighting?.source.callId !== undefined && { callId: sighting.source.callId }),
      // The user's own words are not passed on to an approver, who may be someone else.
      ...(sighting && origin !== "user" && !isSecret && { excerpt: redactText(sighting.excerpt) }),
      suspicious,
      ...explained(sighting ? say(says, { ...about, source: named(sighting.source) }) : say("value_unknown", about)),
    });
  }
}

interface Trace {
  origin: ValueOrigin["origin"];
  sighting?: Sighting;
  says: "value_from" | "value_not_named" | "value_only_in" | "value_in_part" | "value_copied" | "value_unknown";
}

function named({ kind, name, field = "" }: Source): SourceName {
  // A third party may choose a property's name, and must not get to write the sentence.
  const isPlain = /^\w{1,32}$/.test(field);
  return { kind, ...(name && { name: kind === "document" ? clip(name, 80) : name }), ...(isPlain && { field }) };
}

function aboutTheCall(why: Told): ValueOrigin {
  return { path: "", value: "", origin: "unknown", suspicious: true, ...explained(why) };
}
