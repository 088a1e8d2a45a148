import { InvalidArgumentError, Option } from "commander";
import type { CallWithEvents } from "../core/audit/listing.ts";
import type { Approval, Decision } from "../core/model/api.ts";
import { describeRequirement } from "../core/model/approval-rule.ts";
import type { Attempt } from "../core/model/call.ts";
import type { Grant } from "../core/model/grant.ts";
import { printJson } from "./terminal.ts";

const mostListed = 1000;
const briefLength = 60;

export function limitOption(fallback: number): Option {
  return new Option("--limit <count>", `how many to list, at most ${mostListed}`)
    .default(fallback)
    .argParser((text) => {
      const limit = Number(text);
      if (Number.isInteger(limit) && limit >= 1 && limit <= mostListed) return limit;
      throw new InvalidArgumentError(`It must be a whole number from 1 to ${mostListed}.`);
    });
}

export function hintAtMore(listed: readonly { id: string }[], limit: number): void {
  if (listed.length === limit) console.error(`There may be more: add --cursor ${listed.at(-1)?.id}`);
}

/** The start of a value's JSON, for a table. Nothing is decided on it. */
export function brief(value: unknown): string {
  const characters = [...JSON.stringify(value).slice(0, 2 * briefLength + 1)];
  return characters.length > briefLength ? `${characters.slice(0, briefLength).join("")}…` : characters.join("");
}

/** Nothing, for a value that is absent. Anything but text is shown whole, as JSON. */
function field(label: string, value: unknown): string[] {
  if (value === undefined || value === null || value === "") return [];
  const lines = typeof value === "string" ? [value] : JSON.stringify(value, null, 2).split("\n");
  return lines.map((line, place) => `${(place === 0 ? label : "").padEnd(13)}${line}`);
}

function requester(id: string, { tenant, delegate }: { tenant?: string; delegate?: string }): string {
  return `${id}${tenant ? ` in ${tenant}` : ""}${delegate ? `, through ${delegate}` : ""}`;
}

export function describeGrant({ same, under, values, client }: Grant): string {
  const bounds = [
    ...Object.entries(same).map(([path, value]) => `${path} is ${brief(value)}`),
    ...Object.entries(under).map(([path, folder]) => `${path} is under ${folder}`),
    ...(values ?? []).map(({ path, value }) => `${path} may be ${brief(value)}`),
  ];
  return `${bounds.join("; ") || "any arguments"}${client ? `, through ${client}` : ""}`;
}

function describeTerms(approval: Approval): string[] {
  const { id, preview, requirements, progress, step, steps, signatures, expiresAt, digest } = approval;
  const needs = requirements.map(
    (each, place) => describeRequirement(each) + (progress[place]?.escalated ? ", escalated" : ""),
  );
  const signedBy = signatures.map((each) => (each.for === undefined ? each.by : `${each.by} for ${each.for}`));
  return [
    ...field("Arguments", preview.arguments),
    ...field("Preview", preview.details),
    ...field("Record", preview.resource),
    ...field("Warning", preview.irreversible ? "This cannot be undone." : undefined),
    ...preview.notes.flatMap(({ message }) => field("Note", message)),
    ...preview.origins.flatMap(({ suspicious, explanation }) => field(suspicious ? "Warning" : "Origin", explanation)),
    ...field("Approval", id),
    ...field("Needs", needs.join(" and ")),
    ...field("At step", step && `${step} of ${steps}`),
    ...field("Signed by", signedBy.join(", ")),
    ...field("Expires", expiresAt),
    ...field("Digest", digest),
  ];
}

export function describeApproval(approval: Approval): string[] {
  return [
    ...field("Tool", approval.tool),
    ...field("Requester", requester(approval.requester, approval)),
    ...describeTerms(approval),
  ];
}

function describeAttempt({ startedAt, endedAt, end, detail }: Attempt): string {
  const ending = end
    ? `${end}${endedAt === undefined ? "" : ` after ${Math.round(endedAt - startedAt)} ms`}`
    : "no end recorded";
  return `${new Date(startedAt).toISOString()}  ${ending}${detail ? `: ${detail}` : ""}`;
}

export function describeCall(call: CallWithEvents): string[] {
  return [
    ...field("Call", call.id),
    ...field("Tool", call.effect ? `${call.tool} (${call.effect})` : call.tool),
    ...field("State", call.state),
    ...field("Applied", call.appliedBy && `on the word of ${call.appliedBy}; this store never sent it`),
    ...field("Attention", call.attention && `${call.attention}; see countersign calls resolve --help`),
    ...field("Requester", requester(call.principal, call)),
    ...field("Conversation", `${call.conversation}, turn ${call.turn}`),
    ...field("Run", call.runId),
    ...(call.approval ? describeTerms(call.approval) : field("Arguments", call.arguments)),
    ...field("Key", call.idempotencyKey),
    ...call.attempts.flatMap((attempt, place) => field(`Attempt ${place + 1}`, describeAttempt(attempt))),
    ...field("Waits for", call.waitsFor && (call.waitsFor.callId ?? call.waitsFor.tool)),
    ...field("Answered", call.answer),
    ...field("Target says", call.lastAnswer),
    ...field("Not resent", call.resendRefusal?.message),
    ...field("Output", call.output),
    ...field("Error", call.error && `${call.error.code}: ${call.error.message}`),
    ...field("Repeats", call.repeatOf),
    ...field("Replaced by", call.replacedBy),
    ...field("Undoes", call.undoes),
    ...field("Compensation", call.compensation),
    ...call.events.flatMap(({ at, type, details }, place) => {
      const remarks = details
        ? [details.by && `by ${details.by}`, details.answer, details.reason, details.cause]
        : ["(erased)"];
      return field(place === 0 ? "Events" : "", [at, type, ...remarks.filter(Boolean)].join("  "));
    }),
  ];
}

/** A decision that was not accepted fails the command. */
export function reportDecision(
  decision: Decision & { approval?: Approval },
  json: boolean | undefined,
  done: string,
): void {
  if (json) printJson(decision);
  if (!decision.accepted) throw new Error(`${decision.error.message} (${decision.error.code})`);
  if (!json) console.log(done);
}
