import { expand, typesOf } from "../../core/tools/schema-walk.ts";
import { dataOfText } from "../remote/data.ts";
import { type Node, successMediaOf } from "./document.ts";
import { saysSuccess } from "./envelopes.ts";

/* A proxy that wants a sign-in may answer HTTP 200 with a page of its own, so that the API never sees the request. */

/** What the document says a successful reply is. "anything" stands for one that may be a page, or is not described. */
export type ReplyFormat = "json" | "other" | "anything";

const htmlType = /^(text\/html|application\/xhtml)/i;
const openType = /^((\*|text|application)\/\*|application\/octet-stream)/i;
const pageStart = /^\s*(<\?xml[^>]*>\s*)?<(!doctype html|!--|(html|head|body|meta|script|title|form)[\s>])/i;

export function replyFormatOf(document: Node, operation: Node): ReplyFormat {
  const formats = successMediaOf(document, operation).map(([type, { schema }]): ReplyFormat => {
    // Spring writes "*/*" for a handler that gives JSON.
    const isData = typesOf(expand([schema], document)).some((name) => name === "object" || name === "array");
    if (/[/+]json\b/i.test(type) || (type === "*/*" && isData)) return "json";
    return htmlType.test(type) || openType.test(type) ? "anything" : "other";
  });
  if (formats.length === 0 || formats.includes("anything")) return "anything";
  return formats.includes("other") ? "other" : "json";
}

/** Whether a 2xx reply is a web page that the document rules out. `text` is undefined if the body could not be read. */
export function isStrayPage(format: ReplyFormat, headers: Headers, text: string | undefined): boolean {
  if (format === "anything") return false;
  const isCalledHtml = htmlType.test(headers.get("content-type") ?? "");
  if (text === undefined) return isCalledHtml;
  if (format === "other") return isCalledHtml && pageStart.test(text);
  if (!isCalledHtml) return pageStart.test(text);
  // PHP, Flask and Express call every reply text/html unless they are told otherwise.
  return !/^\s*([[{]|$)/.test(text) && !saysSuccess(text) && dataOfText(text) === text;
}
