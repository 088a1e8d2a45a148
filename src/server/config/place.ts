import { DefinitionError } from "../../core/model/errors.ts";
import { nearestName } from "../../core/tools/nearest.ts";

export type Path = readonly (string | number)[];

/** A mistake in the config. Each line of its message names the file, the line and the likely fix. */
export class ConfigError extends DefinitionError {}

/** A place in the config, for saying what is wrong there. */
export class Place {
  readonly #locate: ((path: Path) => string) | undefined;
  readonly #path: Path;

  /** Settings that came from no file have nothing to `locate`. */
  constructor(locate?: (path: Path) => string, path: Path = []) {
    this.#locate = locate;
    this.#path = path;
  }

  at(...steps: Path): Place {
    return new Place(this.#locate, [...this.#path, ...steps]);
  }

  describe(problem: string): string {
    if (!this.#locate) return problem;
    return [this.#locate(this.#path), this.#path.join("."), problem].filter(Boolean).join(": ");
  }

  error(problem: string): ConfigError {
    return new ConfigError(this.describe(problem));
  }

  /** Gives this place to an error that has none yet. */
  blame(error: unknown): ConfigError {
    return error instanceof ConfigError ? error : this.error(error instanceof Error ? error.message : String(error));
  }
}

const mostChoices = 40;

/** The likely fix for a name that is not among `known`. */
export function suggest(wrong: string, known: Iterable<string>): string {
  const choices = [...known];
  const nearest = nearestName(wrong, choices);
  if (nearest) return `Did you mean "${nearest}"?`;
  if (choices.length === 0) return "There are none.";
  return `Choose from: ${choices.slice(0, mostChoices).join(", ")}${choices.length > mostChoices ? ", …" : "."}`;
}
