// "countersign/text". Nothing in this folder imports a package or a Node.js module, so that it runs in a browser.
export {
  renderApproval,
  renderPreview,
  type ShownApproval,
  type ShownArgument,
  type ShownPreview,
  type ShownWarning,
} from "./approval.ts";
export { inWords, labelOf, renderValue, type ShownField, type ShownValue } from "./fields.ts";
export { type Language, type Localized, languageFor, languages, localize } from "./language.ts";
export { type ReadingOptions, renderIssue, renderMessage } from "./phrase.ts";
export type { DisplayNames, Phrase, Told } from "./reader.ts";
export type { FieldWording, ToolWording } from "./wording.ts";
