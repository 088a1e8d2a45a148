import type { Provenance } from "../model/provenance.ts";
import { isAddress, tokensOf } from "./tokens.ts";

const mostAsked = 500;
const plainMailbox = /^[^\s<>@/\\:?#,;"%!]*@[^\s<>@/\\:?#,;"]+$/;

/**
 * A host may well test only how a value ends. So it is never asked about one in which another destination could ride
 * along, such as `eve@evil.example bob@corp.example` or `https://evil.example/?@corp.example`.
 */
function isOneDestination(value: string): boolean {
  return value.includes("@") ? plainMailbox.test(value) : tokensOf(value).filter(isAddress).length <= 1;
}

/** Judges once to learn which destinations are in question, and again with those that the host knows. */
export async function judgeWithKnown(
  judge: (isKnown: (value: string) => boolean) => Provenance,
  askHost: ((value: string) => Promise<boolean>) | undefined,
): Promise<Provenance> {
  const inQuestion = new Set<string>();
  const first = judge((value) => {
    if (askHost && inQuestion.size < mostAsked) inQuestion.add(value);
    return false;
  });
  if (!askHost || !first.influenced) return first;
  const values = [...inQuestion].filter(isOneDestination);
  const answers = await Promise.all(values.map(askHost));
  const known = new Set(values.filter((_, index) => answers[index]));
  return known.size === 0 ? first : judge((value) => known.has(value));
}
