import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { StoreError } from "../model/errors.ts";
import type { Store } from "../model/store.ts";
import { dataKeyKind, unknownSecretMessage } from "../model/store-secret.ts";
import { Signer } from "./signer.ts";

const recordId = "1";
const ivBytes = 12;
const tagBytes = 16;
const wrapContext = "data key";

/** One random key, encrypted once under each secret, in the order in which the secrets were first seen. */
type Wraps = string[];

/**
 * Encrypts and signs what must outlive a change of secret. The key is random and stored wrapped by each listed secret,
 * so a rotation only wraps it again. Every method but `open` needs a started runtime.
 */
export class DataKey {
  #ciphers: Buffer[] = [];
  readonly #signer = new Signer();

  /**
   * Loads the key, or makes the first, and wraps it under any listed secret that is new. Secrets that open no stored key
   * are refused, unless they replace a lost one. Of two first starts with different secrets, that stops the loser.
   */
  async open(store: Store, secrets: readonly string[], { replacesLost = false } = {}): Promise<void> {
    const wrappers = wrappersOf(secrets);
    for (;;) {
      const record = await store.record<{ keys: Wraps[] }>(dataKeyKind, recordId);
      const stored = record?.body.keys ?? [];
      const opened = stored.map((wraps) => rewrap(wraps, wrappers));
      // A key that no listed secret opens stays as it is: its secret may be listed again.
      if (!opened.some(({ key }) => key)) {
        if (stored.length > 0 && !replacesLost) throw new StoreError(unknownSecretMessage);
        const key = randomBytes(32).toString("base64url");
        opened.push({ key, wraps: wrappers.map((wrapper) => encrypt(wrapper, key, wrapContext)) });
      }
      const keys = opened.map(({ wraps }) => wraps);
      const next = { kind: dataKeyKind, id: recordId, version: (record?.version ?? 0) + 1, body: { keys } };
      const isCurrent = JSON.stringify(keys) === JSON.stringify(stored);
      if (isCurrent || (await store.commit([{ type: "record", record: next }]))) {
        this.#use(opened.flatMap(({ key }) => key ?? []));
        return;
      }
    }
  }

  /** `context` says what the text is and whose, so that a sealed value copied to another record does not open. */
  seal(text: string, context: string): string {
    return encrypt(started(this.#ciphers[0]), text, context);
  }

  /** Undefined if it was changed, sealed for another context, or sealed under a secret that is no longer listed. */
  unseal(sealed: string, context: string): string | undefined {
    for (const cipher of this.#ciphers) {
      const text = decrypt(cipher, sealed, context);
      if (text !== undefined) return text;
    }
    return undefined;
  }

  sign(...parts: unknown[]): string {
    return this.#signer.sign(...parts);
  }

  verifies(mac: unknown, ...parts: unknown[]): boolean {
    return this.#signer.verifies(mac, ...parts);
  }

  #use(keys: string[]): void {
    this.#ciphers = keys.map((key) => derive(key, "encrypt"));
    this.#signer.secrets = keys.map((key) => derive(key, "sign").toString("base64url"));
  }
}

/** Whether `DataKey.open` would take these secrets. It only reads. */
export async function opensDataKey(store: Store, secrets: readonly string[]): Promise<boolean> {
  const record = await store.record<{ keys: Wraps[] }>(dataKeyKind, recordId);
  return !record || record.body.keys.some((wraps) => rewrap(wraps, wrappersOf(secrets)).key);
}

function wrappersOf(secrets: readonly string[]): Buffer[] {
  return [...new Set(secrets)].map((secret) => derive(secret, "wrap"));
}

function started(key: Buffer | undefined): Buffer {
  if (!key) throw new Error("The runtime has not been started.");
  return key;
}

/**
 * Drops only the wraps that are older than every listed secret's. A node that still lists just the old secret must
 * not drop the new one's wrap, or the key would be lost when the old secret is retired.
 */
function rewrap(wraps: Wraps, wrappers: Buffer[]): { key?: string; wraps: Wraps } {
  const opens = (wrapper: Buffer, wrap: string): boolean => decrypt(wrapper, wrap, wrapContext) !== undefined;
  for (const [index, wrap] of wraps.entries()) {
    const key = wrappers.map((wrapper) => decrypt(wrapper, wrap, wrapContext)).find(Boolean);
    if (key === undefined) continue;
    const missing = wrappers.filter((wrapper) => !wraps.some((each) => opens(wrapper, each)));
    return { key, wraps: [...wraps.slice(index), ...missing.map((wrapper) => encrypt(wrapper, key, wrapContext))] };
  }
  return { wraps };
}

function derive(material: string, purpose: string): Buffer {
  return Buffer.from(hkdfSync("sha256", material, "countersign", purpose, 32));
}

function encrypt(key: Buffer, text: string, context: string): string {
  const iv = randomBytes(ivBytes);
  const cipher = createCipheriv("aes-256-gcm", key, iv).setAAD(Buffer.from(context));
  return Buffer.concat([iv, cipher.update(text, "utf8"), cipher.final(), cipher.getAuthTag()]).toString("base64url");
}

function decrypt(key: Buffer, sealed: string, context: string): string | undefined {
  try {
    const bytes = Buffer.from(sealed, "base64url");
    const decipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(0, ivBytes), { authTagLength: tagBytes });
    decipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(-tagBytes));
    return Buffer.concat([decipher.update(bytes.subarray(ivBytes, -tagBytes)), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}
