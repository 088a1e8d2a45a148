import { isRecord, type JsonSchema } from "../../core/model/json.ts";
import { nearestName } from "../../core/tools/nearest.ts";
import { declaredNames, schemasAt, typesOf } from "../../core/tools/schema-walk.ts";
import { type Place, suggest } from "./place.ts";

/** A way into the arguments. A number stands for any item of a list. */
export interface ArgumentPath {
  steps: readonly (string | number)[];
  /** The last step was written in quotes, so it is meant even if it resembles a declared name. */
  isQuoted?: boolean;
  /** It comes from `"x" in holder`, which looks for an item if the holder is a list. */
  mayBeItem?: boolean;
}

function takesAnyName(schemas: readonly JsonSchema[], isRoot: boolean): boolean {
  if (schemas.some((schema) => schema.additionalProperties || schema.patternProperties)) return true;
  if (isRoot || schemas.some((schema) => isRecord(schema.properties))) return false;
  const types = typesOf(schemas);
  return types.length === 0 || types.includes("object");
}

/**
 * Throws unless one of the schemas has such an argument, or may have. `has(input.body.amout)` is always false, so a rule
 * with a misspelt name would let every call through.
 */
export function checkArgumentPath(roots: readonly JsonSchema[], path: ArgumentPath, place: Place): void {
  const { steps, isQuoted, mayBeItem } = path;
  const name = steps.at(-1);
  if (typeof name !== "string") return;
  const holder = steps.slice(0, -1);
  const schemas = roots.flatMap((root) => schemasAt(root, holder));
  const known = declaredNames(schemas);
  const isList = typesOf(schemas).includes("array");
  if (known.has(name) || (mayBeItem && isList)) return;
  const isOpen = takesAnyName(schemas, holder.length === 0);
  if (isOpen && (isQuoted || !nearestName(name, known))) return;

  const written = steps.map((step) => (typeof step === "string" ? `.${step}` : "[]")).join("");
  const advice =
    known.size === 0 && isList ? "What holds it is a list: use exists() or all() on that." : suggest(name, known);
  const escapeHatch = isOpen ? ` If you do mean a field that the schema leaves out, write ["${name}"].` : "";
  throw place.error(
    `${roots.length > 1 ? "No tool here has an" : "The tool has no"} argument "${written.slice(1)}". ${advice}${escapeHatch}`,
  );
}
