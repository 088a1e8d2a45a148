import { diffLines } from "diff";
import { type ChainHead, emptyChain, nextEvent } from "../../core/model/audit-event.ts";
import { canonicalJson, nameOf } from "../../core/model/digest.ts";
import type { Json } from "../../core/model/json.ts";
import type { Store, StoredRecord } from "../../core/model/store.ts";
import { saveRecords } from "../../core/model/store.ts";
import { say } from "../../core/model/text/phrase.ts";
import type { Told } from "../../core/model/text/reader.ts";

const kind = "pin";
const pageSize = 500;

interface Version {
  digest: string;
  definition: Json;
  seenAt: number;
}

/** The definition that a tool is served under, and a different one that its source now offers. */
interface Pin {
  tool: string;
  source: string;
  /** Keeps apart the tools of one name that different wrapped servers have in one store. */
  scope?: string;
  pinned: Version;
  offered?: Version;
  audit: ChainHead;
}

export interface DefinitionChange {
  tool: string;
  source: string;
  /** Quote it to `acceptDefinition`: it names exactly what was shown. */
  digest: string;
  seenAt: string;
  pinned: Json;
  offered: Json;
  /** Lines of indented JSON. The text is a third party's. */
  diff: { kind: "same" | "removed" | "added"; text: string }[];
}

export type Acceptance = { accepted: true } | ({ accepted: false; reason: "not_found" | "stale" } & Told);

/** The id of a tool's pin, and of the audit chain of its definitions. */
export function pinIdOf(tool: string, scope?: string): string {
  return `pin_${scope === undefined ? nameOf(tool) : nameOf(JSON.stringify([tool, scope]))}`;
}

/** A pin with no scope holds for every server, so that a changed command line is no way round one that was made so. */
async function pinOf(store: Store, tool: string, scope: string | undefined): Promise<StoredRecord<Pin> | undefined> {
  const own = await store.record<Pin>(kind, pinIdOf(tool, scope));
  return own ?? (scope === undefined ? undefined : store.record<Pin>(kind, pinIdOf(tool)));
}

function save(store: Store, pin: Pin, version: number, type: string, at: number, details: object): Promise<boolean> {
  const id = pinIdOf(pin.tool, pin.scope);
  const event = nextEvent({ id, owner: "", audit: pin.audit }, type, at, {
    tool: pin.tool,
    source: pin.source,
    ...details,
  });
  const body: Pin = { ...pin, audit: { count: event.index + 1, head: event.hash } };
  const record = { kind, id, version: version + 1, state: pin.offered ? "changed" : "pinned", body };
  return saveRecords(store, [
    { type: "record", record },
    { type: "event", event },
  ]);
}

/** Pins a definition on first sight, and notes one that differs. Resolves true if the tool may be served under it. */
export async function checkPin(
  store: Store,
  sight: { tool: string; source: string; scope?: string; digest: string; definition: Json; at: number },
): Promise<boolean> {
  const { tool, source, scope, digest, definition, at } = sight;
  const seen = { digest, definition, seenAt: at };
  for (;;) {
    const record = await pinOf(store, tool, scope);
    if (!record) {
      if (await save(store, { tool, source, scope, pinned: seen, audit: emptyChain }, 0, "definition_pinned", at, seen))
        return true;
      continue;
    }
    const { offered, ...pin } = record.body;
    const matches = pin.pinned.digest === digest;
    if (matches ? !offered : offered?.digest === digest) return matches;
    const saved = matches
      ? await save(store, pin, record.version, "definition_restored", at, { digest })
      : await save(store, { ...pin, source, offered: seen }, record.version, "definition_changed", at, seen);
    if (saved) return matches;
  }
}

/** Only looks, so that two nodes that see different definitions don't overwrite each other's at every poll. */
export async function isPinned(store: Store, tool: string, digest: string, scope?: string): Promise<boolean> {
  return (await pinOf(store, tool, scope))?.body.pinned.digest === digest;
}

/** Whether the tool is pinned under another definition. It only looks. */
export async function differsFromPin(store: Store, tool: string, digest: string): Promise<boolean> {
  return ((await pinOf(store, tool, undefined))?.body.pinned.digest ?? digest) !== digest;
}

async function pins(store: Store, state?: "changed"): Promise<StoredRecord<Pin>[]> {
  const found: StoredRecord<Pin>[] = [];
  for (;;) {
    const page = await store.findRecords<Pin>({ kind, state, cursor: found.at(-1)?.id, limit: pageSize });
    found.push(...page);
    if (page.length < pageSize) return found.sort((a, b) => a.body.tool.localeCompare(b.body.tool));
  }
}

export async function pinnedDefinitions(
  store: Store,
): Promise<{ tool: string; source: string; digest: string; pinnedAt: string; changed: boolean }[]> {
  return (await pins(store)).map(({ body: { tool, source, pinned, offered } }) => ({
    tool,
    source,
    digest: pinned.digest,
    pinnedAt: new Date(pinned.seenAt).toISOString(),
    changed: offered !== undefined,
  }));
}

function diffOf(pinned: Json, offered: Json): DefinitionChange["diff"] {
  const [before = "", after = ""] = [pinned, offered].map(
    (definition) => `${JSON.stringify(JSON.parse(canonicalJson(definition)), null, 2)}\n`,
  );
  // Two long texts with little in common take quadratic time; showing both whole says as much.
  const parts = diffLines(before, after, { maxEditLength: 2000 }) ?? [
    { value: before, added: false, removed: true },
    { value: after, added: true, removed: false },
  ];
  return parts.flatMap(({ value, added, removed }) => {
    const lines = value.slice(0, -1).split("\n");
    return lines.map((text) => ({ kind: added ? "added" : removed ? "removed" : "same", text }) as const);
  });
}

/** The tools that are out of service until an operator accepts their new definitions. */
export async function changedDefinitions(store: Store): Promise<DefinitionChange[]> {
  return (await pins(store, "changed")).flatMap(({ body: { tool, source, pinned, offered } }) => {
    if (!offered) return [];
    const { digest, definition, seenAt } = offered;
    const diff = diffOf(pinned.definition, definition);
    return {
      tool,
      source,
      digest,
      seenAt: new Date(seenAt).toISOString(),
      pinned: pinned.definition,
      offered: definition,
      diff,
    };
  });
}

/** Pins the changed definition that has this digest, for each server that offers it. Running gateways then put the tool back in service. */
export async function acceptDefinition(
  store: Store,
  { tool, digest, by, at }: { tool: string; digest: string; by: string; at: number },
): Promise<Acceptance> {
  let isAccepted = false;
  for (;;) {
    const changed = (await pins(store, "changed")).filter(({ body }) => body.tool === tool);
    const record = changed.find(({ body }) => body.offered?.digest === digest);
    if (record?.body.offered) {
      const { offered, ...pin } = record.body;
      const details = { by, digest, replaces: pin.pinned.digest };
      if (await save(store, { ...pin, pinned: offered }, record.version, "definition_accepted", at, details))
        isAccepted = true;
    } else if (isAccepted) return { accepted: true };
    else if (changed.length > 0) {
      return { accepted: false, reason: "stale", ...say("definition_changed_again") };
    } else {
      return { accepted: false, reason: "not_found", ...say("no_changed_definition") };
    }
  }
}
