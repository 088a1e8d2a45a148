import type { Kernel } from "../../core/kernel.ts";
import type { StoredRecord } from "../../core/model/store.ts";

type Place = Pick<StoredRecord, "id" | "owner" | "tenant" | "state">;
type Body<Facts> = Facts & { sealed?: string };

/** A record as it was read. `secrets` is undefined if it has none, or they were sealed for another audience. */
export interface Opened<Facts, Secrets> {
  record: StoredRecord<Body<Facts>>;
  facts: Facts;
  secrets: Secrets | undefined;
}

/**
 * Records of one kind, each with a part that is encrypted. That part opens only in its own record and for the same
 * `audience`, so a token is never sent to an address other than the one that it was given for.
 */
export class SealedRecords<Facts extends object, Secrets> {
  readonly #kernel: Kernel;
  readonly #kind: string;
  readonly #audience: string;

  constructor(kernel: Kernel, kind: string, audience: string) {
    this.#kernel = kernel;
    this.#kind = kind;
    this.#audience = audience;
  }

  open(record: StoredRecord<Body<Facts>>): Opened<Facts, Secrets> {
    const { sealed, ...facts } = record.body;
    const text = sealed && this.#kernel.dataKey.unseal(sealed, this.#context(record));
    return { record, facts: facts as Facts, secrets: text ? JSON.parse(text) : undefined };
  }

  async read(id: string): Promise<Opened<Facts, Secrets> | undefined> {
    const record = await this.#kernel.store.record<Body<Facts>>(this.#kind, id);
    return record && this.open(record);
  }

  /** Resolves false if the record has changed since `before` was read. */
  write(
    before: Opened<Facts, Secrets> | undefined,
    place: Place,
    facts: Facts,
    secrets: Secrets | undefined,
  ): Promise<boolean> {
    const { id, owner, tenant, state } = place;
    const sealed = secrets && this.#kernel.dataKey.seal(JSON.stringify(secrets), this.#context(place));
    const version = (before?.record.version ?? 0) + 1;
    const record = { kind: this.#kind, id, owner, tenant, state, version, body: { ...facts, sealed } };
    return this.#kernel.save([{ type: "record", record }]);
  }

  /** Writes it, whatever was there. */
  async put(place: Place, facts: Facts, secrets: Secrets): Promise<void> {
    while (!(await this.write(await this.read(place.id), place, facts, secrets)));
  }

  /** Of several who delete one version, only one is told true. */
  delete({ record: { id, version } }: Opened<Facts, Secrets>): Promise<boolean> {
    return this.#kernel.save([{ type: "delete", kind: this.#kind, id, version }]);
  }

  #context({ id }: Place): string {
    return JSON.stringify([this.#kind, id, this.#audience]);
  }
}
