import { type ReactNode, useId } from "react";
import type { Person } from "../api/wire.ts";
import { useName } from "../text/reader.ts";

/** A principal's id. The server lists nobody, so only a demonstration's people are suggested. */
export function PersonField(props: { name: string; label: string; required?: boolean; people?: Person[] }): ReactNode {
  const listId = useId();
  const nameOf = useName();
  return (
    <label>
      {props.label}
      <input name={props.name} required={props.required} list={listId} maxLength={512} autoComplete="off" />
      <datalist id={listId}>
        {props.people?.map((person) => (
          <option key={person.id} value={person.id} label={nameOf(person)} />
        ))}
      </datalist>
    </label>
  );
}
