import type { Call } from "../model/call.ts";
import { nameOf } from "../model/digest.ts";
import { refuse } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import type { Entry, Store, Write } from "../model/store.ts";
import { redactArguments } from "../results/redact.ts";
import { compareStandIns, type StandIns, standInsIn, wasGiven } from "../results/stand-ins.ts";
import { clip } from "../results/text.ts";

// Each principal has one stream of the stand-ins that they were given, so that any conversation or process knows them.
// An append never conflicts, and holds only digests.

const pageSize = 1000;

function streamFor(owner: string): string {
  return nameOf("stand-ins", owner);
}

function digestFor(identity: string): string {
  return nameOf(identity).slice(0, 12);
}

export function standInWrites(owner: string, standIns: StandIns | undefined, at: number): Write[] {
  if (!standIns || standIns.given.length + standIns.literal.length === 0) return [];
  const body: StandIns = { given: standIns.given.map(digestFor), literal: standIns.literal.map(digestFor) };
  const key = nameOf(JSON.stringify(body));
  return [{ type: "append", entry: { stream: streamFor(owner), kind: "stand-ins", key, owner, at, body } }];
}

/** For what a model is told of a call besides its result: an error, a target's answer, a person's edit. */
export function toldStandInWrites(call: Call, at: number): Write[] {
  const told = [call.error?.message ?? null, call.answer ?? null, call.edit ? redactArguments(call) : null];
  if (told.every((each) => each === null)) return [];
  return standInWrites(call.owner, { given: compareStandIns(call.arguments, told).given, literal: [] }, at);
}

/** Refuses arguments that would send a placeholder or a masked value in the place of the real one. */
export async function checkNoStandIns(store: Store, owner: string, args: Json): Promise<void> {
  const suspects = standInsIn(args);
  if (suspects.length === 0) return;
  const given = new Set<string>();
  const literal = new Set<string>();
  for (let afterSequence: number | undefined = 0; afterSequence !== undefined; ) {
    const page: Entry<StandIns>[] = await store.entries({ stream: streamFor(owner), afterSequence, limit: pageSize });
    for (const { body } of page) {
      for (const digest of body.given) given.add(digest);
      for (const digest of body.literal) literal.add(digest);
    }
    afterSequence = page[pageSize - 1]?.sequence;
  }
  const known = {
    given: (identity: string) => given.has(digestFor(identity)),
    literal: (identity: string) => literal.has(digestFor(identity)),
  };
  const found = given.size > 0 && suspects.find((suspect) => wasGiven(suspect, known));
  if (!found) return;
  const path = clip(found.path, 200);
  const what = found.isPlaceholder ? "a placeholder for a removed value" : "a masked value";
  const message =
    `"${path}" holds ${found.text}, which is ${what}, not the real one. Leave that part untouched, with a tool that ` +
    "changes only the rest or that takes the record's id, or ask the user for the real value.";
  throw refuse("INVALID_ARGUMENT", message, { issues: [{ path, message: `is or holds ${what}` }] });
}
