import type { Kernel } from "../../core/kernel.ts";
import type { Approval } from "../../core/model/api.ts";
import { isRequesters } from "../../core/model/approval-rule.ts";
import {
  type DisplayNames,
  localize,
  renderApproval,
  type ShownApproval,
  type ShownWarning,
} from "../../core/model/text/index.ts";
import { entryOf } from "../../core/model/text/language.ts";
import { revealInvisibleText } from "../../core/results/invisible.ts";
import { clip } from "../../core/results/text.ts";
import { rejectionBefore } from "../http/approval-history.ts";
import { withoutLinks } from "../notify/inert.ts";
import { noticeWords, onOneLine } from "../notify/message.ts";
import type { Ending, Tone } from "./ending.ts";
import { type Reader, timeFor } from "./reader.ts";
import type { Press } from "./service.ts";
import { chatWords } from "./words.ts";

export interface Button {
  label: string;
  press: Press;
}

/** A message in no service's format. All its text is plain, may be anyone's, and fits every service's limits. */
export interface Card {
  title: string;
  tone: Tone;
  /** Runs of paragraphs, with a rule between each. */
  sections: string[][];
  approve?: Button;
  reject?: Button & { reasonLabel: string };
  link: { label: string; url: string };
}

export interface CardOptions {
  reader: Reader;
  url: string;
  /** Absent while the approval awaits the reader. */
  ending?: Ending;
  /** Leaves the preview out. */
  isBrief?: boolean;
}

/** Slack takes 3,000 characters in a block, 50 blocks and about 13,000 characters in all. Feishu takes 30 KB. */
const longestParagraph = 2900;
const mostParagraphs = 30;
const mostPreviewCharacters = 8000;
const mostPreviewBytes = 16_000;
const longestStatus = 1200;

/** Each further line is marked, so that no value can pass for another field or for one of our own sentences. */
function quoted(text: string): string {
  return withoutLinks(revealInvisibleText(text)).replace(/\r?\n/g, "\n│ ");
}

type Warning = Omit<ShownWarning, "kind">;

/** A model may propose again what one approver has rejected, and the next must know that. */
async function earlierRejection({ store }: Kernel, { callId }: Approval, reader: Reader): Promise<Warning[]> {
  const [call] = await store.calls([callId]);
  const rejected = call && (await rejectionBefore(store, call));
  if (!rejected) return [];
  const time = timeFor(reader, new Date(rejected.settledAt ?? rejected.createdAt).toISOString());
  return [{ tone: "warn", title: chatWords[reader.language].rejectedBefore(time) }];
}

function previewOf(
  { arguments: args, details, labels }: ShownApproval,
  warnings: Warning[],
  colon: string,
): string[][] {
  const field = (label: string, text: string): string =>
    quoted(label + colon + (text.includes("\n") ? "\n" : "") + text);
  const warned = warnings.map(({ tone, title, text, excerpt }) => {
    const lines = [`${tone === "info" ? "ⓘ" : "⚠"} ${title}`, text, excerpt && `“${excerpt}”`];
    return quoted(lines.filter(Boolean).join("\n"));
  });
  const given = args.map(({ label, origin, text }) => field(origin ? `${label} [${origin.label}]` : label, text));
  const about =
    details?.fields?.map(({ label, text }) => field(label, text)) ??
    (details ? [field(labels.details, details.text)] : []);
  return [warned, given, about].filter((lines) => lines.length > 0);
}

function paragraphsOf(lines: string[]): string[] {
  const paragraphs: string[] = [];
  const pieces = new RegExp(`.{1,${longestParagraph / 2}}`, "gsu");
  for (const line of lines) {
    const last = paragraphs.at(-1);
    if (last !== undefined && last.length + line.length < longestParagraph)
      paragraphs.splice(-1, 1, `${last}\n${line}`);
    else if (line.length <= longestParagraph) paragraphs.push(line);
    else paragraphs.push(...(line.match(pieces) ?? []).map((piece, place) => (place > 0 ? `│ ${piece}` : piece)));
  }
  return paragraphs;
}

function fits(preview: string[][]): boolean {
  const text = preview.flat().join("\n");
  if (text.length > mostPreviewCharacters) return false;
  // Feishu gets the card as JSON inside JSON, and an angle bracket as a wide one.
  const bytes = Buffer.byteLength(JSON.stringify(JSON.stringify(text.replace(/[<>]/g, "＜"))));
  return bytes <= mostPreviewBytes && preview.flatMap(paragraphsOf).length <= mostParagraphs;
}

/** A click says who someone is, and not when they last signed in. */
function needsSignIn({ requirements, progress, requester }: Approval, { id }: Reader): boolean {
  return requirements.some(
    (each, place) =>
      each.signedInWithinMs !== undefined &&
      progress[place]?.state === "waiting" &&
      isRequesters(each) === (id === requester),
  );
}

function standingOf(approval: Approval, shown: ShownApproval, names: DisplayNames, options: CardOptions): string[] {
  const { reader, ending } = options;
  const [words, { requester, expires, colon }] = [chatWords[reader.language], noticeWords[reader.language]];
  const nameOf = (id: string): string => localize(entryOf(names.people, id) ?? id, reader.language);
  const isOpen = !ending || ending.isOpen;
  const lines = [
    ending?.text,
    requester + colon + shown.requester + (approval.delegate ? words.through(nameOf(approval.delegate)) : ""),
    ...shown.signed,
    ...(isOpen ? shown.awaited.map(({ text }) => text) : []),
    approval.yourTurn?.for && words.inPlaceOf(nameOf(approval.yourTurn.for)),
    isOpen && expires + colon + timeFor(reader, approval.expiresAt),
  ];
  return [clip(lines.flatMap((line) => (line ? clip(quoted(line), longestStatus / 2) : [])).join("\n"), longestStatus)];
}

/** A card that has only a title, perhaps a sentence, and the link. */
export function plainCard(title: string, tone: Tone, text: string | undefined, { reader, url }: CardOptions): Card {
  const link = { label: noticeWords[reader.language].action, url };
  return { title: onOneLine(title, 150), tone, sections: text ? [[text]] : [], link };
}

/** It has Approve only if it shows the whole preview, and a click could meet the rule. */
export async function approvalCard(kernel: Kernel, approval: Approval, options: CardOptions): Promise<Card> {
  const { reader, ending, isBrief } = options;
  const { language, timeZone, user } = reader;
  const [words, { requested, colon }] = [chatWords[language], noticeWords[language]];
  const names = await kernel.displayNames(approval);
  const shown = renderApproval(approval, language, { names, timeZone });
  const warnings = ending ? shown.warnings : [...(await earlierRejection(kernel, approval, reader)), ...shown.warnings];
  const whole = isBrief ? [] : previewOf(shown, warnings, colon);
  const isWhole = !isBrief && fits(whole);
  const preview = isWhole ? whole : whole.map((lines) => lines.slice(0, 6).map((line) => clip(line, 200)));
  const title = (ending?.label ?? requested) + colon + (isBrief ? shown.title : shown.heading);
  const card = plainCard(title, ending?.tone ?? "waiting", undefined, options);
  card.sections = [standingOf(approval, shown, names, options), ...preview.map(paragraphsOf)];
  if (ending) return card;

  const press = { callId: approval.callId, digest: approval.digest, user };
  card.reject = { label: words.reject, reasonLabel: words.reason, press: { ...press, action: "reject" } };
  if (!isWhole) card.sections.push([words.tooLong]);
  else if (needsSignIn(approval, reader)) card.sections.push([words.needsSignIn]);
  else card.approve = { label: words.approve, press: { ...press, action: "approve" } };
  return card;
}
