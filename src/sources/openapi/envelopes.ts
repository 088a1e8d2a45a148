import { isRecord } from "../../core/model/json.ts";
import { declaredNames, expand } from "../../core/tools/schema-walk.ts";
import { type Node, resolved } from "./document.ts";

/* Many back ends answer HTTP 200 whatever happened, and say in the body whether it worked. */

const flags = ["ok", "success"];
const errorCodeName = /^err(or)?_?code$/i;
const messages = ["msg", "message"];
const goodCode = /^(0+|2\d\d)$/;
const goodWords = /^(ok|success(ful)?|(操作|请求|处理|调用)?成功)[.!。！]?$/i;
const envelopeField =
  /^(ok|success|((err(or)?|sub|ret)_?)?(code|msg|message)s?|errors?|reason|status|details?|description|data|result|((request|trace|log)_?|r)id|time(stamp)?|warning|needed|provided|response_metadata)$/i;

function isBadCode(code: unknown): boolean {
  return /^-?\d+$/.test(String(code)) && !goodCode.test(String(code));
}

/** The guess that stands in for a `succeeded` rule. */
export function reportsError(body: unknown, isChange: boolean): boolean {
  if (!isRecord(body)) return false;
  // A read may give a record of something else that failed, such as a payment or a build.
  if (!isChange && !Object.keys(body).every((name) => envelopeField.test(name))) return false;
  if (flags.some((flag) => body[flag] === false || body[flag] === "false")) return true;
  if (flags.some((flag) => body[flag] === true)) return false;
  if (Object.keys(body).some((name) => errorCodeName.test(name) && isBadCode(body[name]))) return true;
  const message = messages.find((name) => name in body);
  return message !== undefined && isBadCode(body.code) && !goodWords.test(String(body[message]).trim());
}

/** Whether the document describes the operation's successful reply as such an envelope. */
export function describesEnvelope(document: Node, operation: Node): boolean {
  const replies = Object.entries(resolved(document, operation.responses)).filter(([status]) => status.startsWith("2"));
  const follow = (node: unknown): Node[] => expand([node], document);
  const media = replies.flatMap(([, reply]) => follow(reply).flatMap(({ content }) => Object.values(content ?? {})));
  return media.filter(isRecord).some(({ schema, example }) => {
    const names = [...declaredNames(follow(schema)), ...Object.keys(isRecord(example) ? example : {})];
    const hasMessage = messages.some((name) => names.includes(name));
    return names.some((name) => flags.includes(name) || errorCodeName.test(name) || (name === "code" && hasMessage));
  });
}
