import type { Tool } from "../model/tool.ts";

type UndoContext = Omit<Parameters<NonNullable<Tool["undo"]>>[0], "output">;

/** The top-level fields of a result that a tool's `undo` reads. It is run on a stand-in, and its proposal is dropped. */
export async function resultFieldsReadByUndo({ undo }: Tool, context: UndoContext): Promise<string[]> {
  const fields = new Set<string>();
  const output = new Proxy(
    {},
    {
      get(_, name) {
        if (typeof name !== "string" || name === "then" || name === "toJSON") return undefined;
        fields.add(name);
        // An object lets it read one level further without throwing, and so reach the other fields.
        return {};
      },
    },
  );
  try {
    await undo?.({ ...context, output });
  } catch {
    // What it had read by then is still needed.
  }
  return [...fields];
}
