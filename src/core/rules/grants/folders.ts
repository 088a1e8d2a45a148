import { posix, win32 } from "node:path";

const windowsRoot = /^(?:[a-z]:[\\/]|\\\\)/i;
/** What a target may decode or expand into another place: NUL, an encoded dot or slash, a home folder or a variable. */
const expandable = /\0|%(?:2e|2f|5c|25|00)|^~|\$[{(]|^\$\w|^%\w+%/i;
/** A URL's host is no folder that `..` can leave, and Windows reads ".. " as "..". */
const unclearClimb = /^[a-z][a-z\d+.-]+:.*\.\.|(?:^|[\\/])\.\.[. ]+(?:$|[\\/])/i;

function liesIn(paths: typeof posix, path: string, folder: string): boolean {
  const parts = (text: string): string[] =>
    paths
      .normalize(text)
      .split(paths.sep)
      .filter((part) => part !== "" && part !== ".");
  const [inner, outer] = [parts(path), parts(folder)];
  return (
    paths.parse(paths.normalize(path)).root === paths.parse(paths.normalize(folder)).root &&
    outer.every((part, index) => part === inner[index]) &&
    !inner.slice(outer.length).includes("..")
  );
}

/**
 * Whether `path` is `folder` or lies in it, however the target reads it: with `\` as a separator or not, and with
 * full-width dots and slashes folded or not. It goes by the text alone, and so knows nothing of symbolic links.
 */
export function isUnder(path: string, folder: string): boolean {
  const readings = windowsRoot.test(folder) ? [win32] : [posix, win32];
  const spellings = [(text: string) => text, (text: string) => text.normalize("NFKC")];
  return spellings.every((spell) => {
    const [inner, outer] = [spell(path), spell(folder)];
    const rest = inner.startsWith(outer) && outer !== "." ? `/${inner.slice(outer.length)}` : inner;
    if (expandable.test(rest) || unclearClimb.test(inner)) return false;
    return readings.every((paths) => liesIn(paths, inner, outer));
  });
}
