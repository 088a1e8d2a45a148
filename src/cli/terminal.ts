// Control characters could redraw the screen, and format characters could reorder or hide what an approver reads.
const unsafe = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

function escaped(character: string): string {
  return character
    .split("")
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("");
}

/** One line of somebody else's text, with anything that a terminal would act on spelt out. */
export function printable(text: string): string {
  return text.replace(unsafe, escaped);
}

/** JSON that parses to the same value and is safe to show in a terminal. */
export function printableJson(value: unknown, indent?: number): string {
  return (JSON.stringify(value, null, indent) ?? "null").split("\n").map(printable).join("\n");
}

export function printJson(value: unknown): void {
  console.log(printableJson(value, 2));
}

/** Prints aligned columns. The last is not padded, so it is the place for long or wide text. */
export function printTable(rows: readonly (readonly string[])[]): void {
  const cells = rows.map((row) => row.map(printable));
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  for (const row of cells) {
    const padded = row.map((cell, column) => (column < row.length - 1 ? cell.padEnd(widths[column] ?? 0) : cell));
    console.log(padded.join("  ").trimEnd());
  }
}

export function printLines(lines: readonly string[]): void {
  console.log(lines.map(printable).join("\n"));
}
