import { type Issue, type Refusal, refuse } from "../model/errors.ts";
import { isRecord } from "../model/json.ts";
import { clip } from "../results/text.ts";
import { nearestName } from "./nearest.ts";
import { type Path, typesOf } from "./schema-walk.ts";

/** More would not help a model to correct itself. */
export const mostIssues = 10;
const mostListedNames = 20;

export function undeclaredIssue(parent: Path, name: string, declared: ReadonlySet<string>): Issue {
  const nearest = nearestName(name, declared);
  const known = [...declared].slice(0, mostListedNames).join(", ") + (declared.size > mostListedNames ? ", …" : "");
  const hint = nearest ? `Did you mean "${nearest}"?` : `Remove it. Known fields: ${known || "none"}.`;
  return { path: dotted([...parent, name]), message: `Unknown field. ${hint}` };
}

export function requiredIssue(path: Path, schema: unknown): Issue {
  const types = isRecord(schema) ? typesOf([schema]).join(" or ") : "";
  return {
    path: dotted(path),
    message: types ? `Required, but missing. Expected ${types}.` : "Required, but missing.",
  };
}

export function invalidArgument(steps: Path, message: string): Refusal {
  const path = dotted(steps).toWellFormed();
  return refuse("INVALID_ARGUMENT", path ? `${path}: ${message}` : message, { issues: [{ path, message }] });
}

export function dotted(path: Path): string {
  return clip(path.join("."), 200);
}
