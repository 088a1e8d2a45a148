import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../core/model/json.ts";
import { declaredNames, expand } from "../../core/tools/schema-walk.ts";
import { type Node, successMediaOf } from "./document.ts";

/* Many back ends answer HTTP 200 whatever happened, and say in the body whether it worked. */

/** A field's name is in lower case, with no underscores, so that `err_code` and `ErrCode` are one. */
type Field = [name: string, value: unknown];

const flagName = /^(is)?(ok|success)$/;
const errorCodeName = /^err(or)?(code|no)$/;
const codeName = /^(ret|(ret|return|result|resp|status)?code)$/;
const messageName = /^(err|error|ret|return|result|resp|status)?(msg|message)$/;
const statusName = /^(status|state|result)$/;
const errorName = /^err(ors?|orresponse)?$/;
const envelopeName =
  /^((err(or)?|sub|ret)?(code|msg|message)s?|reason|status|details?|description|data|result|(request|trace|log|r)id|time(stamp)?|warning|needed|provided|responsemetadata)$/;

const goodCode = /^(0+|2\d\d)$/;
const goodWords = /^(ok|success(ful)?|no[ _]?errors?|(操作|请求|处理|调用)?成功)[.!。！]?$/i;
const blankWords = /^(none|null|false)?$/i;
/** `isv.` and `isp.` begin Alibaba's error codes. */
const badWords = /(^|_)(err(or)?|fail(ed|ure)?)$|^is[vp]\.|(失败|错误)$/i;

function plainName(name: string): string {
  return name.toLowerCase().replaceAll("_", "");
}

function fieldsOf(record: Node): Field[] {
  return Object.entries(record).map(([name, value]) => [plainName(name), value]);
}

function has(fields: readonly Field[], pattern: RegExp, holds: (value: unknown) => boolean = () => true): boolean {
  return fields.some(([name, value]) => pattern.test(name) && holds(value));
}

export function saysSuccess(value: unknown): boolean {
  return typeof value === "string" && goodWords.test(value.trim());
}

function saysFailure(value: unknown): boolean {
  return typeof value === "string" && badWords.test(value.trim()) && !saysSuccess(value);
}

function isFalse(value: unknown): boolean {
  return value === false || value === "false" || value === 0;
}

function isBadCode(code: unknown): boolean {
  return /^-?\d+$/.test(String(code)) && !goodCode.test(String(code));
}

/** Many APIs always send `error`, and fill it with a blank or a good code when all went well. */
function holdsError(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(holdsError);
  if (isRecord(value)) {
    const hasGoodCode = has(fieldsOf(value), codeName, (code) => saysSuccess(code) || goodCode.test(String(code)));
    return !hasGoodCode && Object.values(value).some(holdsError);
  }
  if (typeof value !== "string") return value === true || isBadCode(value);
  return !blankWords.test(value.trim()) && !goodCode.test(value) && !saysSuccess(value);
}

/** Tencent Cloud and Alipay put the envelope inside `Response` or `…_response`, alone or beside a signature. */
function unwrapped(body: Node): Field[] {
  const fields = fieldsOf(body);
  const [only, ...others] = fields.filter(([name]) => name !== "sign");
  if (!only || others.length > 0) return fields;
  const [name, inner] = only;
  return name.endsWith("response") && !errorName.test(name) && isRecord(inner) ? fieldsOf(inner) : fields;
}

function hasBadCode(fields: readonly Field[]): boolean {
  if (has(fields, errorCodeName, isBadCode) || has(fields, codeName, saysFailure)) return true;
  return has(fields, codeName, isBadCode) && has(fields, messageName) && !has(fields, messageName, saysSuccess);
}

/** A status of 0 or 1 means success in one API and failure in the next, so only HTTP's error numbers count. */
function hasBadStatus(fields: readonly Field[]): boolean {
  const isBad = (status: unknown): boolean => status === false || /^[45]\d\d$/.test(String(status));
  return has(fields, statusName, saysFailure) || (has(fields, messageName) && has(fields, /^status$/, isBad));
}

function hasError(fields: readonly Field[]): boolean {
  return has(fields, errorName, holdsError) || has(fields, errorCodeName, holdsError);
}

/** What `ok` or `success` says, which outweighs every other field. */
function isFlaggedAsFailed(fields: readonly Field[]): boolean | undefined {
  if (has(fields, flagName, isFalse)) return true;
  return has(fields, flagName, (flag) => flag === true) ? false : undefined;
}

function isBareEnvelope(fields: readonly Field[]): boolean {
  const patterns = [envelopeName, flagName, errorCodeName, codeName, messageName, errorName];
  return fields.every(([name]) => patterns.some((pattern) => pattern.test(name)));
}

/** A read may give the record of something else that failed, such as a payment or a build. */
function readFailed(fields: readonly Field[]): boolean {
  if (!isBareEnvelope(fields)) return false;
  const flagged = isFlaggedAsFailed(fields);
  if (flagged !== undefined) return flagged;
  if (has(fields, statusName, saysFailure)) return false;
  const mayBeData = has(fields, /^(status|result|data|errors)$/, (value) => value !== null);
  return hasBadCode(fields) || (!mayBeData && hasError(fields));
}

function changeFailed(fields: readonly Field[], input: Node): boolean {
  // A change that sets a record's status to "failed" gets those words back when it works, but with no message.
  const sent = [input, input.body].filter(isRecord).flatMap(fieldsOf);
  const unsent = fields.filter((field) => !sent.some((given) => isDeepStrictEqual(given, field)));
  const own = isBareEnvelope(fields) && has(unsent, messageName) ? fields : unsent;
  const isDeclaredGood = has(fields, statusName, saysSuccess);
  return isFlaggedAsFailed(fields) ?? (hasBadCode(own) || hasBadStatus(own) || (!isDeclaredGood && hasError(own)));
}

/** The guess that stands in for a `succeeded` rule. */
export function reportsError(body: unknown, isChange: boolean, input: Node): boolean {
  if (!isRecord(body)) return false;
  return isChange ? changeFailed(unwrapped(body), input) : readFailed(unwrapped(body));
}

/** Whether the document describes the operation's successful reply as such an envelope. */
export function describesEnvelope(document: Node, operation: Node): boolean {
  return successMediaOf(document, operation).some(([, { schema, example }]) => {
    const names = [...declaredNames(expand([schema], document)), ...Object.keys(isRecord(example) ? example : {})];
    const declares = (...patterns: RegExp[]): boolean =>
      patterns.every((pattern) => names.some((name) => pattern.test(plainName(name))));
    return (
      declares(flagName) ||
      declares(errorCodeName) ||
      declares(codeName, messageName) ||
      declares(statusName, errorName)
    );
  });
}
