import type { StandardSchemaV1 } from "@standard-schema/spec";
import { DefinitionError, refuse } from "../core/model/errors.ts";
import type { Awaitable } from "../core/model/json.ts";
import type { EffectFields, ExecuteContext, Schema, Tool, ToolFields } from "../core/model/tool.ts";
import { defineTool } from "../core/tools/define.ts";

/** What a framework's tool cannot say of itself: every field of `defineTool` but `execute`. */
export type WrapRules<Input, Target> = Omit<ToolFields<Input, Target, unknown>, "name" | "description" | "execute"> &
  EffectFields & {
    name?: string;
    description?: string;
    /** In place of the tool's own schema. */
    input?: Schema;
    /** Gives the framework's context for one attempt. A call may run after a wait, where no request's context exists. */
    context?: (attempt: ExecuteContext<Input, Target>) => unknown;
  };

export interface ForeignTool<Input, Target> {
  name: string | undefined;
  description: string | undefined;
  /** Not called if the rules give a schema. */
  input(): Schema;
  /** The tool's own validation, where `input` does not hold all of it. Resolves to a complaint, if it has one. */
  complaint?(input: Input): Awaitable<string | undefined>;
  run(attempt: ExecuteContext<Input, Target>, context: unknown): Awaitable<unknown>;
}

export function unwrappable(name: string | undefined, problem: string): DefinitionError {
  return new DefinitionError(`Tool ${JSON.stringify(name ?? "(unnamed)")} cannot be wrapped: ${problem}`);
}

export function givesJsonSchema(schema: unknown): schema is StandardSchemaV1 {
  return Object(schema)["~standard"]?.jsonSchema !== undefined;
}

export function wrapForeignTool<Input, Target>(
  foreign: ForeignTool<Input, Target>,
  rules: WrapRules<Input, Target>,
): Tool {
  const {
    context,
    name = foreign.name,
    description = foreign.description ?? "",
    input = foreign.input(),
    ...rest
  } = rules;
  const fields: ToolFields<Input, Target, unknown> = {
    ...rest,
    name: name as string,
    description,
    async validate(subject) {
      const complaint = await foreign.complaint?.(subject.input);
      return complaint === undefined ? rules.validate?.(subject) : refuse("INVALID_ARGUMENT", complaint);
    },
    execute: async (attempt) => foreign.run(attempt, await context?.(attempt)),
  };
  return defineTool({ ...fields, input } as never);
}
