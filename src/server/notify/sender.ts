import type { Kernel } from "../../core/kernel.ts";
import type { Call } from "../../core/model/call.ts";
import { nameOf } from "../../core/model/digest.ts";
import type { RecordWrite, StoredRecord } from "../../core/model/store.ts";
import { backoffMs } from "../../core/scheduling/backoff.ts";
import { causeOf } from "../http/log.ts";
import type { Log } from "../http/options.ts";
import { DeliveryError, deliveryMs, sendEvent, sendMessage } from "./deliver.ts";
import { gatheredMessage, messageFor } from "./message.ts";
import { type ConsoleUrl, consolePage, eventFor, isStillNews, type Notice, noticeLifeMs } from "./notice.ts";
import { afterTurns, nextTurnAt, paceForPeople, paceForPrograms, turnsLeft } from "./pace.ts";
import { queued, Rota } from "./rota.ts";
import { addressOf, type Channel, labelOf } from "./settings.ts";

export interface SenderOptions {
  kernel: Kernel;
  /** The kind of record that the channel's notices are stored as. */
  kind: string;
  /** The channel as it is now configured, if it still is. */
  current(): Channel | undefined;
  url: ConsoleUrl;
  log: Log;
}

/** What every node, and every channel with one address, knows of its receiver. */
interface Receiver {
  spentUntil: number;
  /** It asked to be left alone until then. */
  notBefore: number;
  /** The channels, by kind, that it answered with 410 Gone. */
  gone: string[];
}

type Waiting = StoredRecord<Notice> & { call: Call };
/** The notices that go in one request. */
type Post = [Waiting, ...Waiting[]];

const receiverKind = "notice-receiver";
/** A record among a channel's notices that falls due at the next turn, while any are queued. */
const alarmId = "alarm";
const hourMs = 3_600_000;
/** If the sender dies, another process tries after this long. */
const leaseMs = 3 * deliveryMs;
const mostAtOnce = 200;

function put<Body>(record: StoredRecord<Body>, changes: Partial<StoredRecord<Body>>): RecordWrite {
  const { kind, id, owner, state, dueAt, closedAt, body } = { ...record, ...changes };
  return { type: "record", record: { kind, id, owner, state, dueAt, closedAt, body, version: record.version + 1 } };
}

function remove({ kind, id, version }: StoredRecord): RecordWrite {
  return { type: "delete", kind, id, version };
}

/**
 * One post for each notice while the pace allows, but only one about a call, since posts may overtake each other.
 * Otherwise people get them all in one, and a program waits.
 */
function postsOf(channel: Channel, waiting: Waiting[], turns: number): Post[] {
  if (waiting.length <= turns || channel.type === "webhook") {
    const firsts = waiting.filter((each) => each === waiting.find(({ call }) => call === each.call));
    return firsts.slice(0, turns).map((each) => [each]);
  }
  const approvals = waiting.filter(({ body }) => body.about === "approval");
  const others = waiting.filter(({ body }) => body.about !== "approval");
  const groups = approvals[0] === waiting[0] ? [approvals, others] : [others, approvals];
  return groups.filter((group): group is Post => group.length > 0).slice(0, turns);
}

/** Sends one channel's notices, at a pace that all nodes keep together. */
export class Sender {
  readonly #options: SenderOptions;
  readonly #rota: Rota;
  #flushing: Promise<void> | undefined;

  constructor(options: SenderOptions) {
    this.#options = options;
    this.#rota = new Rota(options.kernel.store, options.kind);
  }

  /** Resolves once no notice is due: each is sent, dropped or put off. */
  flush(): Promise<void> {
    this.#flushing ??= this.#sendAllDue().finally(() => {
      this.#flushing = undefined;
    });
    return this.#flushing;
  }

  async #sendAllDue(): Promise<void> {
    const { kernel, kind, current } = this.#options;
    while (!kernel.closing.aborted) {
      const now = kernel.clock.now();
      const due = await kernel.store.findRecords({ kind, dueBy: now, limit: mostAtOnce });
      if (due.length === 0) return;
      const channel = current();
      if (channel) await this.#sendSome(channel, due, now);
      // The notices of a channel that a reload removed are left to a node that still has it, or else to retention.
      else await kernel.save(due.map((each) => put(each, { dueAt: now + hourMs })));
    }
  }

  async #sendSome(channel: Channel, due: StoredRecord[], now: number): Promise<void> {
    const { kernel, kind } = this.#options;
    const receiver = await this.#receiverOf(channel);
    const { spentUntil, notBefore, gone } = receiver.body;
    if (gone.includes(kind)) {
      const unsent = await kernel.store.findRecords({ kind, state: queued, limit: mostAtOnce });
      return void (await kernel.save((unsent.length > 0 ? unsent : due).map(remove)));
    }

    const pace = channel.type === "webhook" ? paceForPrograms : paceForPeople;
    const turns = now < notBefore ? 0 : turnsLeft(pace, spentUntil, now);
    const most = turns > 0 && channel.type !== "webhook" ? mostAtOnce : turns;
    // One more shows whether any are left.
    const next = await this.#rota.next(most + 1);
    const { waiting, stale } = await this.#withCalls(next.slice(0, most));
    const posts = postsOf(channel, waiting, turns);
    const sent = posts.flat();
    const taken = new Set([...stale, ...sent].map(({ id }) => id));
    const left = due.filter(({ id }) => id !== alarmId && !taken.has(id));
    const body = { ...receiver.body, spentUntil: afterTurns(pace, spentUntil, now, posts.length) };
    const hasBacklog = left.length > 0 || next.length > taken.size;
    const nextAt = hasBacklog ? Math.max(now, notBefore, nextTurnAt(pace, body.spentUntil)) : undefined;
    const isSaved = await kernel.save([
      ...stale.map(remove),
      ...sent.map((each) => put(each, { state: undefined, dueAt: now + leaseMs })),
      // The alarm brings a sender back to these. Their own time only matters if that is lost.
      ...left.map((each) => put(each, { state: queued, dueAt: now + hourMs })),
      ...(await this.#setAlarm(nextAt)),
      // Written every time, so that no node clears the alarm on an old look at the queue.
      put(receiver, { body }),
    ]);
    if (!isSaved) return;
    // What was dropped used no turn, but its owner must still let the others go first.
    for (const each of next) if (taken.has(each.id)) this.#rota.served(each);
    for (const each of sent) Object.assign(each, { version: each.version + 1, state: undefined });
    await Promise.all(posts.map((post) => this.#send(channel, post)));
  }

  async #withCalls(notices: StoredRecord<Notice>[]): Promise<{ waiting: Waiting[]; stale: StoredRecord<Notice>[] }> {
    const calls = await this.#options.kernel.store.calls([...new Set(notices.map(({ body }) => body.callId))]);
    const waiting: Waiting[] = [];
    const stale: StoredRecord<Notice>[] = [];
    for (const record of notices) {
      const call = calls.find(({ id }) => id === record.body.callId);
      if (!call || !isStillNews(record.body, call)) stale.push(record);
      else waiting.push({ ...record, call, body: { ...record.body, tries: record.body.tries + 1 } });
    }
    return { waiting, stale };
  }

  /** With no time, clears it. */
  async #setAlarm(dueAt: number | undefined): Promise<RecordWrite[]> {
    const { kernel, kind } = this.#options;
    const alarm = await kernel.store.record(kind, alarmId);
    if (dueAt === undefined) return alarm ? [remove(alarm)] : [];
    return [put(alarm ?? { kind, id: alarmId, version: 0, body: {} }, { dueAt, closedAt: dueAt + noticeLifeMs })];
  }

  async #send(channel: Channel, post: Post): Promise<void> {
    const { kernel, log } = this.#options;
    const { callId, about, tries } = post[0].body;
    const entry = {
      channel: labelOf(channel),
      about,
      tries,
      ...(post.length > 1 ? { calls: post.length } : { callId }),
    };
    let writes = post.map(remove);
    try {
      await this.#deliver(channel, post);
      log.info(entry, "notice sent");
    } catch (error) {
      writes = await this.#afterFailure(channel, post, error, { ...entry, cause: causeOf(error) });
    }
    await kernel.save(writes);
  }

  async #deliver(channel: Channel, post: Post): Promise<void> {
    const { kernel, kind, url } = this.#options;
    const id = `msg_${nameOf(kind, ...post.map((each) => each.id))}`;
    const [{ call, body }] = post;
    const event = eventFor(kernel, call, body, url, channel.details);
    if (channel.type === "webhook") return sendEvent(channel, id, event, kernel.clock.now());
    const calls = [...new Set(post.map((each) => each.call))];
    const page = body.about === "approval" ? "inbox" : "attention";
    const message = await (post.length > 1
      ? gatheredMessage(kernel, calls, page, consolePage(url, page), channel.language)
      : messageFor(kernel, call, event, channel.language));
    await sendMessage(channel, id, message, kernel.clock.now());
  }

  /** What becomes of the notices of a post that failed. */
  async #afterFailure(channel: Channel, post: Post, error: unknown, entry: object): Promise<RecordWrite[]> {
    const { kernel, kind, log } = this.#options;
    const { wish, retryAfterMs = 0 } = error instanceof DeliveryError ? error : ({} as Partial<DeliveryError>);
    if (wish === "stop") {
      await this.#note(channel, (known) => ({ ...known, gone: [...new Set([...known.gone, kind])] }));
      log.error(entry, "a channel's receiver is gone. It gets nothing more until the channel has a new url or name");
      return post.map(remove);
    }
    const now = kernel.clock.now();
    const backoff = backoffMs(post[0].body.tries, 1000, hourMs / 4, () => kernel.random());
    const waitMs = Math.max(Math.min(retryAfterMs, hourMs), backoff);
    if (wish === "slow down") await this.#note(channel, (known) => ({ ...known, notBefore: now + waitMs }));
    const isTooOld = ({ body }: Waiting): boolean => now - body.at >= noticeLifeMs;
    if (post.some(isTooOld)) log.error(entry, "a notice was given up");
    else log.warn({ ...entry, waitMs }, "a notice was not delivered, and will be tried again");
    return post.map((each) => (isTooOld(each) ? remove(each) : put(each, { dueAt: now + waitMs })));
  }

  async #receiverOf(channel: Channel): Promise<StoredRecord<Receiver>> {
    const id = nameOf(addressOf(channel));
    const known = await this.#options.kernel.store.record<Receiver>(receiverKind, id);
    return known ?? { kind: receiverKind, id, version: 0, body: { spentUntil: 0, notBefore: 0, gone: [] } };
  }

  async #note(channel: Channel, change: (known: Receiver) => Receiver): Promise<void> {
    for (;;) {
      const receiver = await this.#receiverOf(channel);
      if (await this.#options.kernel.save([put(receiver, { body: change(receiver.body) })])) return;
    }
  }
}
