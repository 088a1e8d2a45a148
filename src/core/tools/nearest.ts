const longestComparedName = 128;

/** The candidate that `name` most likely meant, or nothing if none is close. Case and separators are ignored. */
export function nearestName(name: string, candidates: Iterable<string>): string | undefined {
  if (name.length > longestComparedName) return undefined;
  const wanted = fold(name);
  const wantedWords = sortedWords(name);
  if (wanted === "") return undefined;
  let nearest: string | undefined;
  let least = Number.POSITIVE_INFINITY;
  for (const candidate of candidates) {
    const folded = fold(candidate);
    if (folded === wanted) return candidate;
    const shorter = Math.min(wanted.length, folded.length);
    const gap = Math.abs(wanted.length - folded.length);
    const allowed = Math.min(Math.ceil(shorter / 3), shorter - 1);
    let distance = Number.POSITIVE_INFINITY;
    if (gap === 0 && sortedWords(candidate) === wantedWords) distance = 1;
    else if (gap <= allowed) distance = editDistance(wanted, folded, Math.min(allowed, least));
    if (distance > allowed && shorter >= 2 && (extendsName(folded, wanted) || extendsName(wanted, folded))) {
      distance = allowed + gap;
    }
    if (distance < least) [nearest, least] = [candidate, distance];
  }
  return nearest;
}

function fold(name: string): string {
  return name.toLowerCase().replace(/[\s_./-]+/g, "");
}

function sortedWords(name: string): string {
  return name
    .split(/[\s_./-]+|(?<=[a-z])(?=[A-Z])/)
    .map(fold)
    .sort()
    .join("");
}

function extendsName(longer: string, shorter: string): boolean {
  return longer.startsWith(shorter) || longer.endsWith(shorter);
}

/** Insertions, deletions, substitutions and swaps of neighbours. Infinite once it must exceed `limit`. */
function editDistance(from: string, to: string, limit: number): number {
  let older: number[] = [];
  let previous = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let row = 1; row <= from.length; row++) {
    const current = [row];
    for (let column = 1; column <= to.length; column++) {
      const swapped = row > 1 && column > 1 && from[row - 1] === to[column - 2] && from[row - 2] === to[column - 1];
      current[column] = Math.min(
        (previous[column] as number) + 1,
        (current[column - 1] as number) + 1,
        (previous[column - 1] as number) + (from[row - 1] === to[column - 1] ? 0 : 1),
        swapped ? (older[column - 2] as number) + 1 : Number.POSITIVE_INFINITY,
      );
    }
    if (Math.min(...current) > limit) return Number.POSITIVE_INFINITY;
    [older, previous] = [previous, current];
  }
  const distance = previous[to.length] as number;
  return distance > limit ? Number.POSITIVE_INFINITY : distance;
}
