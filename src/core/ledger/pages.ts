import type { Call } from "../model/call.ts";
import type { Json } from "../model/json.ts";
import type { Store } from "../model/store.ts";

export const pageKind = "page";

/** The JSON text of a result that was cut, while it is kept. */
export async function fullTextOf(store: Store, callId: string): Promise<string | undefined> {
  return (await store.record<{ text: string }>(pageKind, callId))?.body.text;
}

/** Null where the whole was too large to keep. */
export async function fullOutputOf(store: Store, call: Call): Promise<Json> {
  if (!call.truncated) return call.output ?? null;
  const text = await fullTextOf(store, call.id);
  try {
    return JSON.parse(text ?? "null");
  } catch {
    return null;
  }
}
