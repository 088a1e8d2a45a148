import { describeRequirement } from "../../core/model/approval-rule.ts";
import type { Usage } from "../../core/model/codec.ts";
import type { Trace, TraceCall, TraceEvent, TraceStep, TraceTurn } from "./trace.ts";

type Node = string | { label: string; children: Node[] };

const mostOffered = 30;

/** A trace as lines of a tree. They hold users' and tools' text: escape each for wherever it is shown. */
export function traceTree(trace: Trace): string[] {
  const { owner, conversation, runId, turns } = trace;
  const label = facts(`conversation ${conversation}`, owner.principal, owner.tenant && `tenant ${owner.tenant}`, runId);
  return [label, ...draw(turns.map((turn) => turnNode(turn, trace.callId)))];
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

function draw(nodes: readonly Node[]): string[] {
  return nodes.flatMap((node, index) => {
    const [branch, indent] = index === nodes.length - 1 ? ["└─ ", "   "] : ["├─ ", "│  "];
    if (typeof node === "string") return branch + node;
    return [branch + node.label, ...draw(node.children).map((line) => indent + line)];
  });
}

function present<Item>(...items: (Item | false | undefined | "")[]): Item[] {
  return items.filter(Boolean) as Item[];
}

function facts(...parts: (string | false | undefined)[]): string {
  return present(...parts).join(" · ");
}

function spent(latencyMs: number | undefined, usage?: Usage): string {
  return facts(
    latencyMs !== undefined && duration(latencyMs),
    usage && `${usage.inputTokens} tokens in, ${usage.outputTokens} out`,
    usage?.cost !== undefined && `cost ${Number(usage.cost.toPrecision(3))}`,
  );
}

function turnNode(turn: TraceTurn, askedFor: string | undefined): Node {
  const offered = turn.offered.map(({ name, variant, discovered }) =>
    variant || discovered ? `${name} (${facts(variant && `variant ${variant}`, discovered && "discovered")})` : name,
  );
  if (offered.length > mostOffered) offered.splice(mostOffered, Infinity, `and ${offered.length - mostOffered} more`);
  return {
    label: facts(`turn ${turn.id}`, turn.state, turn.startedAt, spent(turn.latencyMs, turn.usage)),
    children: present<Node>(
      turn.prompt !== undefined && `user: ${JSON.stringify(turn.prompt)}`,
      turn.untrusted.length > 0 && `third-party text: ${turn.untrusted.join(", ")}`,
      offered.length > 0 && `offered: ${offered.join(", ")}`,
      ...turn.steps.flatMap((step) => stepNodes(step, askedFor)),
      turn.run && runLine(turn.run),
    ),
  };
}

function runLine({ kind, name, status, reason, error, compensation }: NonNullable<TraceTurn["run"]>): string {
  return facts(
    `${kind} ${name}: ${status}`,
    reason !== status && reason !== "finished" && reason,
    error?.step !== undefined && `at step ${error.step}`,
    error && `${error.code}: ${error.message}`,
    error?.detail && `cause: ${error.detail}`,
    compensation && `compensation ${compensation}`,
  );
}

function stepNodes({ response, calls }: TraceStep, askedFor: string | undefined): Node[] {
  const nodes = calls.map((call) => callNode(call, call.id === askedFor));
  if (!response) return nodes;
  const { model, codec, stop, text, latencyMs, usage } = response;
  const label = facts(`model ${model ?? `(${codec})`}`, stop !== "complete" && stop, spent(latencyMs, usage));
  return [{ label, children: present<Node>(text && `says: ${JSON.stringify(text)}`, ...nodes) }];
}

function callNode(call: TraceCall, askedFor: boolean): Node {
  const { approval, attempts, events } = call;
  return {
    label: facts(
      `${call.tool} ${JSON.stringify(call.arguments)}`,
      call.error ? `${call.state} ${call.error.code}` : call.state,
      call.mended && `mended ${call.mended.map(({ path, kind }) => `${path} (${kind})`).join(", ")}`,
      spent(call.latencyMs),
      askedFor && "◀ this call",
    ),
    children: present<Node>(
      facts(
        call.id,
        call.effect,
        call.variant && `variant ${call.variant}`,
        call.delegate && `through ${call.delegate}`,
        call.client && `client ${call.client}`,
        call.undoes && `undoes ${call.undoes}`,
        call.erased && "payloads erased",
      ),
      call.idempotencyKey && `idempotency key: ${call.idempotencyKey}`,
      ...events.flatMap((event) => eventLines(event, call)),
      approval &&
        facts(
          `approval ${approval.id}`,
          `needs ${approval.requirements.map(describeRequirement).join(" and ")}`,
          approval.signedBy.length > 0 && `signed by ${approval.signedBy.join(", ")}`,
          call.state === "held" && `expires ${approval.expiresAt}`,
        ),
      ...attempts.map(({ end = "in flight", latencyMs, detail }, index) =>
        facts(`attempt ${index + 1}: ${end}`, spent(latencyMs), detail),
      ),
      call.output !== undefined && `output: ${JSON.stringify(call.output)}`,
    ),
  };
}

function eventLines(event: TraceEvent, call: TraceCall): string[] {
  const { type, passed = [], failedCheck, policy = [], budgets = [], by, error } = event;
  const checks = present(...passed.map((check) => `${check} ✓`), failedCheck && `${failedCheck} ✗`);
  return present(
    checks.length > 0 && `checks: ${checks.join("  ")}`,
    ...policy.map(({ decision, reason }) => facts(`policy: ${decision}`, reason)),
    facts(
      `+${duration(Date.parse(event.at) - Date.parse(call.createdAt))} ${type}`,
      by && `by ${by}${event.operator ? " (operator)" : ""}`,
      event.revision && `rules ${event.revision}`,
      event.for && `for ${event.for} (${event.cover})`,
      event.step !== undefined && `step ${event.step}`,
      event.grants && `${type === "started" ? "under" : "remembered as"} ${event.grants.join(", ")}`,
      ...budgets.map(
        ({ name, amount, change, over }) => `budget "${name}": ${amount} ${change}${over ? ", over its limit" : ""}`,
      ),
      event.pause,
      event.answer,
      event.callId,
      event.reason,
      error && `${error.code}: ${error.message}`,
      event.cause && `cause: ${event.cause}`,
    ),
  );
}
