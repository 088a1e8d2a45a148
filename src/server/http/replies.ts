/** The replies' schemas, for the OpenAPI document. A reply may have fields beyond these. */
import { z } from "zod";
import { errorCodes } from "../../core/model/errors.ts";
import { callStates } from "../../core/model/states.ts";
import { statusByCode } from "./problem.ts";

export const namedReplies = z.registry<{ id: string }>();

function named<Schema extends z.ZodType>(id: string, schema: Schema): Schema {
  namedReplies.add(schema, { id });
  return schema;
}

const object = z.looseObject;
const text = z.string();
const time = z.string().meta({ format: "date-time" });
const anything = z.unknown().optional();
const records = z.array(object({}));
const issues = z.array(object({ path: text, message: text })).optional();
const effect = z.enum(["read", "draft", "write"]);
const retryAfterMs = z.number().optional();
const flag = z.literal(true).optional();
const connect = object({ source: text, url: text }).optional();

export const problem = named(
  "Problem",
  object({ error: object({ code: z.enum(Object.keys(statusByCode)), message: text, issues, retryAfterMs }) }),
);
export const acceptance = named("Accepted", object({ accepted: z.literal(true) }));
export const completed = named("Completed", object({ accepted: z.literal(true), callIds: z.array(text) }));

const phrase = object({ code: text, values: anything }).optional();
const callError = named(
  "CallError",
  object({
    code: z.enum(errorCodes),
    message: text,
    phrase,
    retryable: z.boolean(),
    traceId: text,
    issues,
    retryAfterMs,
    connect,
    earlierMayStand: flag,
  }),
);
const preview = named(
  "Preview",
  object({
    tool: text,
    arguments: anything,
    details: anything,
    resource: text.optional(),
    irreversible: z.boolean(),
    notes: z.array(object({ kind: text, message: text, phrase, callId: text.optional() })),
    origins: z.array(
      object({ path: text, value: text, origin: text, suspicious: z.boolean(), explanation: text, phrase }),
    ),
    wording: anything,
    budgets: z
      .array(object({ name: text, amount: text, used: text, limit: text, left: text, over: z.boolean().optional() }))
      .optional(),
  }),
);
const sinkValues = z.array(object({ path: text, value: text }));
const remember = object({ anyArguments: z.boolean(), values: sinkValues, fields: z.array(text) }).optional();
const held = { id: text, digest: text, preview, expiresAt: time, remember };
const altered = z.array(object({ path: text, kind: text })).optional();
const ofCall = { callId: text, tool: text };

const files = z
  .array(object({ type: z.literal("file"), id: text, mediaType: text, name: text.optional(), bytes: z.number() }))
  .optional();
const ofOutcome = {
  ...ofCall,
  edited: object({ by: text, arguments: anything }).optional(),
  mended: z.array(object({ path: text, kind: text })).optional(),
};

export const outcome = named(
  "Outcome",
  z.discriminatedUnion("status", [
    object({
      ...ofOutcome,
      status: z.literal("succeeded"),
      output: anything,
      replayed: z.boolean(),
      changedSince: flag,
      files,
      truncated: object({ totalBytes: z.number(), nextOffset: z.number() }).optional(),
      withheld: text.optional(),
      altered,
    }),
    object({ ...ofOutcome, status: z.literal("held"), approval: object(held) }),
    object({
      ...ofOutcome,
      status: z.literal("pending"),
      waitsFor: object({ tool: text, callId: text.optional() }).optional(),
      pausedBy: object({ id: text, reason: text.optional() }).optional(),
      connect,
    }),
    object({ ...ofOutcome, status: z.literal("unknown"), answer: text.optional(), final: flag, safeToRepeat: flag }),
    object({ ...ofOutcome, status: z.literal("failed"), error: callError }),
  ]),
);

const belonging = {
  principal: text,
  delegate: text.optional(),
  client: text.optional(),
  tenant: text.optional(),
  conversation: text,
};

export const call = named(
  "Call",
  object({
    id: text,
    tool: text,
    effect: effect.optional(),
    state: z.enum(callStates),
    ...belonging,
    turn: text,
    runId: text.optional(),
    arguments: anything,
    createdAt: time,
    settledAt: time.optional(),
    output: anything,
    files,
    altered,
    error: callError.optional(),
    approval: object(held).optional(),
    idempotencyKey: text.optional(),
    attempts: z.array(object({ startedAt: z.number(), endedAt: z.number().optional(), end: text.optional() })),
    attention: text.optional(),
  }),
);

const signers = z.array(
  object({ role: text.optional(), people: z.array(text).optional(), count: z.number(), step: z.number().optional() }),
);

export const approval = named(
  "Approval",
  object({
    ...held,
    ...ofCall,
    requester: text,
    requestedAt: time,
    requirements: signers,
    progress: z.array(object({ state: z.enum(["met", "waiting", "later"]), signedBy: z.array(text) })),
    step: z.number().optional(),
    steps: z.number().optional(),
    signedBy: z.array(text),
    signatures: z.array(object({ by: text, for: text.optional(), at: time })),
    awaiting: signers,
    said: text.optional(),
    names: z.record(text, text),
    call,
    can: object({ decide: z.boolean(), cancel: z.boolean() }),
  }),
);

const runFields = {
  runId: text,
  kind: z.enum(["agent", "workflow"]),
  name: text,
  status: z.enum(["running", "waiting", "completed", "stopped", "failed"]),
  reason: text.optional(),
  ...belonging,
  createdAt: time,
  finishedAt: time.optional(),
  waitingFor: z.array(object({ type: text })),
};
const steps = z.array(object({ name: text, kind: text, status: text, callId: text.optional() }));

export const runSummary = named("RunSummary", object(runFields));
export const run = named(
  "Run",
  object({ ...runFields, text, output: anything, altered, outcomes: z.array(outcome), steps }),
);
export const runnables = named(
  "Runnables",
  object({ agents: z.array(object({ name: text })), workflows: z.array(object({ name: text })) }),
);
export const trace = named(
  "Trace",
  object({
    conversation: text,
    turns: z.array(object({ id: text, prompt: text.optional(), state: text, offered: records, steps: records })),
  }),
);

function page(item: z.ZodType, more: z.ZodRawShape = {}): z.ZodType {
  return object({ items: z.array(item), nextCursor: text.optional(), ...more });
}

export const calls = named("CallPage", page(call));
export const approvals = named("ApprovalPage", page(approval));
export const runs = named("RunPage", page(runSummary));
export const attention = named(
  "Attention",
  page(object({ call, actions: z.array(text) }), {
    definitions: z.array(object({ tool: text, digest: text, diff: records })),
  }),
);
export const batches = named(
  "Batches",
  object({
    items: z.array(
      object({
        tool: text,
        approvals: z.array(object({ ...held, requester: text, isFlagged: z.boolean() })),
        totals: z.array(object({ name: text, from: text, sum: text, currency: text.optional() })),
        flagged: z.number(),
      }),
    ),
    hasMore: z.boolean(),
  }),
);
export const decisions = named(
  "Decisions",
  object({ decisions: z.array(object({ accepted: z.boolean(), error: callError.optional() })) }),
);

const count = z.number();
const grant = named(
  "Grant",
  object({
    ...{ id: text, tool: text, principal: text, client: text.optional(), createdAt: time, expiresAt: time },
    ...{
      same: object({}),
      under: z.record(text, text),
      values: sinkValues.optional(),
      used: count,
      times: count.optional(),
    },
  }),
);
const use = object({ key: text, used: text, left: text, resetsAt: time });

export const signature = named("Signed", object({ accepted: z.literal(true), grant: grant.optional() }));
export const grants = named("Grants", page(grant));
export const cover = named("Cover", object({ id: text, for: text, by: text, from: time, until: time, setBy: text }));
export const covers = named("Covers", page(cover));
export const pause = named(
  "Pause",
  object({ tool: text, source: text, principal: text, client: text, tenant: text, reason: text })
    .partial()
    .extend({ id: text, by: text, since: time }),
);
export const pauses = named("Pauses", page(pause));
export const budgets = named(
  "Budgets",
  page(object({ name: text, limit: text, window: object({}), uses: z.array(use) })),
);
export const edit = named("Edit", object({ accepted: z.literal(true), outcome }));
export const tools = named("Tools", object({ tools: records }));
export const turn = named("Turn", object({ conversation: text, turn: text, tools: records, messages: records }));
export const handled = named(
  "Handled",
  object({
    messages: records,
    fileMessages: records.optional(),
    outcomes: z.array(outcome),
    unhandled: records,
    text,
    tools: records.optional(),
  }),
);
export const prepared = named("Prepared", object({ tools: records, files: z.record(text, records) }));
export const step = named(
  "Step",
  object({
    answers: z.array(object({ id: text, text, isError: z.boolean(), outcome, hold: object(held).optional() })),
  }),
);
export const catalogue = named(
  "Catalogue",
  object({
    roles: z.array(text),
    hidden: z.array(text),
    findings: records,
    tools: z.array(
      object({ name: text, description: text, effect, inputSchema: object({}), rules: object({}), findings: records }),
    ),
  }),
);
export const trial = named("Trial", object({ requirements: signers.optional(), error: callError.optional() }));
export const overview = named(
  "Overview",
  object({
    from: time,
    before: time,
    bucketMs: z.number(),
    total: object({ calls: z.number() }),
    buckets: records,
    tools: records,
  }),
);
export const auditStatus = named(
  "AuditStatus",
  object({ events: z.number(), unsealed: z.number(), checkpoints: z.number() }),
);
export const auditVerdict = named(
  "AuditVerdict",
  object({ intact: z.boolean(), events: z.number(), problems: z.array(text) }),
);
export const session = named(
  "Session",
  object({
    user: object({ id: text, name: text, roles: z.array(text), can: z.record(text, z.boolean()) }).nullable(),
    csrfToken: text.optional(),
    providers: z.array(object({ label: text, url: text })),
  }),
);
export const connections = named(
  "Connections",
  object({
    items: z.array(
      object({
        source: text,
        label: text,
        state: z.enum(["connected", "expired", "none", "unused"]),
        scopes: z.array(text),
        connectedAt: time.optional(),
        connectUrl: text.optional(),
        waitingCalls: z.number(),
      }),
    ),
  }),
);
export const health = named("Health", object({ status: z.literal("ok") }));
