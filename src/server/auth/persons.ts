import { nameOf } from "../../core/model/digest.ts";
import { ownerOf } from "../../core/model/principal.ts";
import type { RecordWrite, Store, StoredRecord } from "../../core/model/store.ts";
import { saveRecords } from "../../core/model/store.ts";
import { runKind } from "../../runs/record.ts";
import { isIssuedId } from "./issuers.ts";

/** One person whom tokens call by several names. A name is ISSUER#SUBJECT, and the record is filed under each. */
export interface Person {
  /** The name that their `uid`, `oid` or configured claim gives. */
  key: string;
  names: string[];
  /** The name that they act under, and that their claims are stored under. */
  id: string;
  /** Other names that owned calls before they were joined. Each still acts as itself, or those calls would be lost. */
  kept: string[];
}

export const claimsKind = "claims";
const personKind = "person";
/** Entra gives a name for each application, and Okta one for each change of login. */
const mostNames = 32;

export async function personNamed(store: Store, name: string): Promise<Person | undefined> {
  return (await store.record<Person>(personKind, nameOf(name)))?.body;
}

/** The principal's id for a credential that carries this name. */
export function idFor(person: Person | undefined, name: string): string {
  return !person || person.kept.includes(name) ? name : person.id;
}

/** A session, key, header or setting may carry a name that has since been joined to the person's others. */
export async function currentId(store: Store, name: string): Promise<string> {
  return isIssuedId(name) ? idFor(await personNamed(store, name), name) : name;
}

async function ownsWork(store: Store, id: string, tenant: string | undefined): Promise<boolean> {
  const query = { owner: ownerOf({ id, tenant }), limit: 1 };
  const found = await Promise.all([store.findCalls(query), store.findRecords({ ...query, kind: runKind })]);
  return found.flat().length > 0;
}

/** Adds a name. Someone who is already known keeps their id, unless only the new name owns anything. */
async function withName(store: Store, person: Person, name: string, tenant: string | undefined): Promise<Person> {
  const joined = { ...person, names: [...person.names, name] };
  if (await ownsWork(store, name, tenant)) {
    const bothOwn = await ownsWork(store, person.id, tenant);
    return bothOwn ? { ...joined, kept: [...person.kept, name] } : { ...joined, id: name };
  }
  const [isKnown, wasKnown] = await Promise.all([name, person.id].map((id) => store.record(claimsKind, nameOf(id))));
  return isKnown && !wasKnown && !(await ownsWork(store, person.id, tenant)) ? { ...joined, id: name } : joined;
}

/** Records that a verified token gave both names, and resolves to the person. Nothing means that they have one name. */
export async function joinNames(
  store: Store,
  { key, name, tenant }: { key: string; name: string; tenant: string | undefined },
): Promise<Person | undefined> {
  const read = (each: string): Promise<StoredRecord<Person> | undefined> => store.record(personKind, nameOf(each));
  for (;;) {
    const known = (await read(key))?.body;
    if (key === name || known?.names.includes(name)) return known;
    // A login that has passed to a new colleague is already someone else's name, and must not bring their calls along.
    if ((known && known.names.length >= mostNames) || (await read(name))) {
      return (await read(key))?.body ?? { key, names: [key], id: key, kept: [] };
    }
    const person = await withName(store, known ?? { key, names: [key], id: key, kept: [] }, name, tenant);
    const stored = await Promise.all(person.names.map(read));
    if (stored[person.names.indexOf(key)]?.body.names.length !== known?.names.length || stored.at(-1)) continue;
    const owner = ownerOf({ id: person.id, tenant });
    const writes = person.names.map((each, index): RecordWrite => {
      const version = (stored[index]?.version ?? 0) + 1;
      return { type: "record", record: { kind: personKind, id: nameOf(each), version, owner, body: person } };
    });
    if (await saveRecords(store, writes)) return person;
  }
}
