/** A word, as the name of a field is. The letters of a random password seldom make one. */
const word = /^(?=.*[aeiouyAEIOUY])(?:[A-Za-z][a-z]{2,}|[A-Z]{3,})(?:[_.-][A-Za-z]+|[A-Z][a-z]+|(?<=[a-z])ID)*\d?$/;
const nextField = /([&|;,])([A-Za-z_][\w.-]{0,63}|\p{Script=Han}{1,16})([=:：])/gu;

/** Where a bare value stands: what comes before its name on the line, and whether the line has only this setting. */
export interface Surroundings {
  before: string;
  joint: string;
  isWholeLine: boolean;
}

/**
 * The length of a bare value, in a run of text that may go on to other fields: `hunter2&amount=99`. A password may hold
 * the same signs, so on a line of its own it takes more to end it.
 */
export function lengthOfField(run: string, after: string, { before, joint, isWholeLine }: Surroundings): number {
  const bar = before.endsWith("|") ? run.indexOf("|") : -1;
  const own = bar < 0 ? run : run.slice(0, bar);
  // A run of ASCII stops before a Chinese name.
  const fields = (bar < 0 ? run + after.slice(0, 17) : own).matchAll(nextField);
  let unsure: RegExpExecArray | undefined;
  for (const field of fields) {
    const [, sign, name = "", separator = ""] = field;
    if (field.index >= own.length) break;
    if (unsure && unsure[1] === sign) return unsure.index;
    const isChinese = /\p{Script=Han}/u.test(name);
    const isWord = word.test(name);
    if (isChinese || (isWholeLine ? isWord && joint.includes(separator) : isWord || /^[A-Za-z_]{2,}$/.test(name)))
      return field.index;
    unsure = field;
  }
  return own.length;
}
