import { DefinitionError } from "../core/model/errors.ts";
import { isRecord } from "../core/model/json.ts";
import type { RunKind } from "./api.ts";

/** Returns how messages name the definition. */
export function checkName(kind: RunKind, definition: unknown): string {
  const name = isRecord(definition) ? definition.name : undefined;
  if (typeof name !== "string" || !/^[\p{L}\p{N}_.-]{1,64}$/u.test(name)) {
    throw new DefinitionError(
      `The ${kind} name ${JSON.stringify(name)} must be 1 to 64 letters, digits, dots, hyphens or underscores.`,
    );
  }
  return `The ${kind} "${name}"`;
}

/** A misspelt field would silently drop a bound or an allow-list. */
export function checkFields(subject: string, definition: object, known: readonly string[]): void {
  const stray = Object.keys(definition).find((field) => !known.includes(field));
  if (stray) throw new DefinitionError(`${subject} has no field "${stray}". Use ${known.join(", ")}.`);
}

export function checkNames(subject: string, field: string, names: unknown): void {
  if (names === undefined || (Array.isArray(names) && names.every((name) => typeof name === "string"))) return;
  throw new DefinitionError(`${subject}: ${field} must be a list of names.`);
}

export function checkLimits(subject: string, limits: object | undefined, known: readonly string[]): void {
  checkFields(`${subject}: limits`, limits ?? {}, known);
  for (const [name, value] of Object.entries(limits ?? {})) {
    if (typeof value !== "number" || !(value > 0)) {
      throw new DefinitionError(`${subject}: limits.${name} must be a number above zero.`);
    }
  }
}

export function checkModel(subject: string, model: unknown): void {
  if (isRecord(model) && typeof model.respond === "function" && isRecord(model.codec)) return;
  throw new DefinitionError(`${subject} needs a model, such as openaiChat.model(client, { model: "…" }).`);
}
