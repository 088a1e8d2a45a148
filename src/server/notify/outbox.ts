import type { Kernel } from "../../core/kernel.ts";
import { type AwaitingReason, isRequesters } from "../../core/model/approval-rule.ts";
import { type Call, noticeIn } from "../../core/model/call.ts";
import { nameOf } from "../../core/model/digest.ts";
import { DefinitionError } from "../../core/model/errors.ts";
import type { StoredRecord, Write } from "../../core/model/store.ts";
import { revealInvisible } from "../../core/results/invisible.ts";
import { backoffMs } from "../../core/scheduling/backoff.ts";
import type { Runtime } from "../../runtime/contract.ts";
import { kernelOf } from "../../runtime/internals.ts";
import { causeOf, silentLog } from "../http/log.ts";
import type { Log } from "../http/options.ts";
import { personOf, principalsOf } from "../http/people.ts";
import { parseSettings, webAddress } from "../http/settings.ts";
import { DeliveryError, deliver, deliveryMs } from "./deliver.ts";
import { messageFor } from "./message.ts";
import { type Channel, type NotifySettings, notifySettings } from "./settings.ts";
import type { Signers, WebhookEvent } from "./webhook.ts";

export interface NotifyOptions {
  runtime: Runtime;
  channels: NotifySettings;
  /** The console's address, which notices link to. A function is asked at each delivery. */
  url: string | (() => string);
  log?: Log;
}

/** It holds no payload: the message is written from the call when it is sent. */
interface Notice {
  callId: string;
  about: "approval" | NonNullable<Call["attention"]>;
  /** For an approval: why its signers are told, and the step that was waiting. */
  why?: AwaitingReason;
  step?: number;
  at: number;
  tries: number;
}

const hourMs = 3_600_000;
const lifeMs = 72 * hourMs;
/** If the sender dies, another process tries after this long. */
const leaseMs = 3 * deliveryMs;

function awaited(call: Call | undefined): Notice["about"] | undefined {
  return call?.state === "held" ? "approval" : call?.attention;
}

/** What a commit gives someone to be told of. */
function newsIn(call: Call, before: Call | undefined): Pick<Notice, "about" | "why" | "step"> | undefined {
  const why = noticeIn(call, before);
  if (why) return { about: "approval", why, step: call.approval?.progress?.step };
  const about = awaited(call);
  return about && about !== awaited(before) ? { about } : undefined;
}

/** Who may sign now: those of the requirements that wait, and those whom they have been escalated to. */
function signersNow({ approval }: Call): Signers {
  return (approval?.requirements ?? []).flatMap(({ role, people, count, escalate }, place) => {
    const { state = "waiting", signedBy = [], escalated } = approval?.progress?.requirements[place] ?? {};
    if (state !== "waiting") return [];
    const lacking = { role, people: people?.filter((id) => !signedBy.includes(id)), count: count - signedBy.length };
    return escalate && escalated ? [lacking, { ...escalate.to, count: lacking.count, escalated }] : [lacking];
  });
}

function wants({ events, tenant, tools, roles, people }: Channel, call: Call, about: Notice["about"]): boolean {
  if ((tenant !== undefined && tenant !== call.tenant) || (tools && !tools.includes(call.tool))) return false;
  if (about !== "approval") return events.includes("attention");
  const isForThem = (signers: Signers[number]): boolean => {
    const isOwn = isRequesters(signers);
    const ids = isOwn ? [call.principal] : (signers.people ?? []);
    return Boolean(roles?.includes(isOwn ? "self" : (signers.role ?? "")) || people?.some((id) => ids.includes(id)));
  };
  return events.includes("approval") && ((!roles && !people) || signersNow(call).some(isForThem));
}

function eventFor(
  kernel: Kernel,
  call: Call,
  { about, why = "requested", at }: Notice,
  site: string,
  details: boolean,
): WebhookEvent {
  const view = kernel.view(call, "owner");
  const approval = about === "approval" ? view.approval : undefined;
  return {
    type: about === "approval" ? "approval.requested" : "attention.needed",
    timestamp: new Date(at).toISOString(),
    data: {
      callId: call.id,
      tool: call.tool,
      requester: call.principal,
      tenant: view.tenant,
      url: `${site.replace(/\/+$/, "")}/#/${approval ? `inbox/${approval.id}` : "attention"}`,
      approval: approval && {
        ...{ id: approval.id, expiresAt: approval.expiresAt, requirements: approval.requirements },
        ...{ why, step: approval.step, steps: approval.steps, awaiting: signersNow(call) },
      },
      attention: about === "approval" ? undefined : about,
      preview: details
        ? { arguments: revealInvisible(view.arguments), details: view.approval?.preview.details ?? null }
        : undefined,
    },
  };
}

/** `current` gives the channel as it is now configured, if it still is. */
function openOutbox(
  kernel: Kernel,
  current: () => Channel | undefined,
  kind: string,
  { url, log = silentLog }: Omit<NotifyOptions, "channels">,
): void {
  const { store, clock } = kernel;

  kernel.beforeCommit((call, before): Write[] => {
    const news = newsIn(call, before);
    const channel = current();
    if (!channel || !news || !wants(channel, call, news.about)) return [];
    const at = clock.now();
    const body: Notice = { callId: call.id, ...news, at, tries: 0 };
    // `closedAt` lets retention remove what a channel that is no longer configured left behind.
    const record = {
      kind,
      id: `${call.id}_${call.version}`,
      version: 1,
      owner: call.owner,
      dueAt: at,
      closedAt: at + lifeMs,
      body,
    };
    return [{ type: "record", record }];
  });

  kernel.afterCommit((call, before) => {
    if (newsIn(call, before)) kernel.poke();
  });

  kernel.onDue<Notice>(kind, async (due) => {
    const body = { ...due.body, tries: due.body.tries + 1 };
    const postpone = async (record: StoredRecord, waitMs: number): Promise<StoredRecord | undefined> => {
      const next = { ...record, version: record.version + 1, dueAt: clock.now() + waitMs, body };
      return (await kernel.save([{ type: "record", record: next }])) ? next : undefined;
    };
    const leased = await postpone(due, current() ? leaseMs : hourMs);
    const channel = current();
    // The notices of a channel that a reload removed are left to a node that still has it, or else to retention.
    if (!leased || !channel) return;
    const label = channel.name ?? `${channel.type} at ${new URL(channel.url).hostname}`;

    const [call] = await store.calls([body.callId]);
    const entry = { channel: label, callId: body.callId, about: body.about, tries: body.tries };
    try {
      // Nobody needs to hear of what has been dealt with meanwhile.
      const isSameStep = body.step === undefined || body.step === call?.approval?.progress?.step;
      if (call && awaited(call) === body.about && isSameStep) {
        const event = eventFor(kernel, call, body, typeof url === "string" ? url : url(), channel.details);
        const { name } = personOf(await principalsOf(kernel)(call.principal));
        const message = messageFor(event, name, channel.language);
        await deliver(channel, { id: `msg_${nameOf(kind, due.id)}`, event, message, now: clock.now() });
        log.info(entry, "notice sent");
      }
    } catch (error) {
      if (clock.now() - body.at < lifeMs) {
        const wished = error instanceof DeliveryError ? Math.min(error.retryAfterMs, hourMs) : 0;
        const waitMs = Math.max(
          wished,
          backoffMs(body.tries, 1000, hourMs / 4, () => kernel.random()),
        );
        log.warn({ ...entry, waitMs, cause: causeOf(error) }, "a notice was not delivered, and will be tried again");
        await postpone(leased, waitMs);
        return;
      }
      log.error({ ...entry, cause: causeOf(error) }, "a notice was given up");
    }
    await kernel.save([{ type: "delete", kind, id: due.id, version: leased.version }]);
  });
}

/** A runtime's channels, which may be replaced while it runs. */
export class Outboxes {
  readonly #options: Omit<NotifyOptions, "channels">;
  readonly #opened = new Set<string>();
  /** By the kind of record that their notices are stored as. */
  #channels = new Map<string, Channel>();

  constructor(options: Omit<NotifyOptions, "channels">) {
    if (typeof options.url !== "function") parseSettings("notify url", webAddress, options.url);
    this.#options = options;
  }

  /** Checks these channels, and returns the step that puts them in place of the present ones. */
  prepare(settings: NotifySettings): () => void {
    const channels = new Map<string, Channel>();
    for (const [index, channel] of parseSettings("notify", notifySettings, settings).entries()) {
      const kind = `notice_${nameOf(channel.name ?? JSON.stringify([channel.url, "to" in channel && channel.to]))}`;
      if (channels.has(kind)) {
        throw new DefinitionError(
          `Channel ${index + 1} has the name or address of an earlier one. Give each its own name.`,
        );
      }
      channels.set(kind, channel);
    }
    return () => {
      this.#channels = channels;
      for (const kind of channels.keys()) {
        if (this.#opened.has(kind)) continue;
        this.#opened.add(kind);
        openOutbox(kernelOf(this.#options.runtime), () => this.#channels.get(kind), kind, this.#options);
      }
    };
  }
}

/**
 * Tells each channel, at least once, when a call awaits an approver or an operator. The notice is stored in the same
 * transaction as the call, so call this before `runtime.start()`, in every process that takes calls.
 */
export function notify(options: NotifyOptions): void {
  new Outboxes(options).prepare(options.channels)();
}
