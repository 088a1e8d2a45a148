import { isSignedBy } from "../core/audit/checkpoint.ts";
import { attest } from "../core/audit/sealer.ts";
import { DataKey, opensDataKey } from "../core/ledger/data-key.ts";
import { DefinitionError, StoreError } from "../core/model/errors.ts";
import type { Store } from "../core/model/store.ts";
import { ifSecretIsLost, unknownSecretMessage } from "../core/model/store-secret.ts";
import type { RuntimeOptions } from "./options.ts";

/** Why these secrets must not be used on this store. Whatever a wrong one signed would spoil the audit log for good. */
async function faultOf(store: Store, secrets: readonly string[]): Promise<string | undefined> {
  const last = await store.archive.lastCheckpoint();
  if (last && !isSignedBy(last, secrets)) {
    return (
      `The secret did not sign this store's last audit checkpoint. Set COUNTERSIGN_SECRET, or "secret", to the store's own. ` +
      `In a rotation, keep the previous secret listed until a call has been made under the new one. ${ifSecretIsLost}`
    );
  }
  return (await opensDataKey(store, secrets)) ? undefined : unknownSecretMessage;
}

/** Only reads. A store that has never been started takes any secret. */
export async function checkSecrets(store: Store, secrets: readonly string[]): Promise<void> {
  const fault = await faultOf(store, secrets);
  if (fault) throw new StoreError(fault);
}

/** Opens the store and resolves to its secrets, unless they are missing or wrong. Call it before anything is written. */
export async function openWithSecrets({
  store,
  secret: given,
}: Pick<RuntimeOptions, "store" | "secret">): Promise<string[]> {
  const secret = given ?? (await store.defaultSecret());
  if (secret === undefined) {
    throw new DefinitionError(
      'createRuntime: "secret" is required with this store, and must be the same on every node.',
    );
  }
  await store.open();
  const secrets = [secret].flat();
  await checkSecrets(store, secrets);
  return secrets;
}

/**
 * Makes a store go on under new secrets, or resolves false if they are already its own. Nothing is destroyed, and the
 * new checkpoint does not vouch for the earlier ones, so only the lost secret can still verify those.
 */
export async function resetSecrets(store: Store, secrets: readonly string[], now: number): Promise<boolean> {
  if (!(await faultOf(store, secrets))) return false;
  await new DataKey().open(store, secrets, { replacesLost: true });
  const nothing = { statement: { type: "sealed" as const, links: [] }, addedEvents: 0, writes: [] };
  for (;;) {
    if (await attest(store, secrets, now, await store.archive.lastCheckpoint(), nothing)) return true;
  }
}
