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
const hourMs = 3_600_000;
/** If the sender dies, another process tries after this long. */
const leaseMs = 3 * deliveryMs;
const mostAtOnce = 200;

function put<Body>(record: StoredRecord<Body>, changes: Partial<StoredRecord<Body>>): RecordWrite {
  const { kind, id, owner, dueAt, closedAt, body } = { ...record, ...changes };
  return { type: "record", record: { kind, id, owner, dueAt, closedAt, body, version: record.version + 1 } };
}

function remove({ kind, id, version }: StoredRecord): RecordWrite {
  return { type: "delete", kind, id, version };
}

/** One post for each notice while the pace allows. Otherwise people get them all in one, and a program waits. */
function postsOf(channel: Channel, waiting: Waiting[], turns: number): Post[] {
  if (waiting.length <= turns || channel.type === "webhook") return waiting.slice(0, turns).map((each) => [each]);
  const approvals = waiting.filter(({ body }) => body.about === "approval");
  const others = waiting.filter(({ body }) => body.about !== "approval");
  return [others, approvals].filter((group): group is Post => group.length > 0).slice(0, turns);
}

/** Sends one channel's notices, at a pace that all nodes keep together. */
export class Sender {
  readonly #options: SenderOptions;
  #flushing: Promise<void> | undefined;

  constructor(options: SenderOptions) {
    this.#options = options;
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
      const due = await kernel.store.findRecords<Notice>({ kind, dueBy: now, limit: mostAtOnce });
      if (due.length === 0) return;
      const channel = current();
      if (channel) await this.#sendSome(channel, due, now);
      // The notices of a channel that a reload removed are left to a node that still has it, or else to retention.
      else await kernel.save(due.map((each) => put(each, { dueAt: now + hourMs })));
    }
  }

  async #sendSome(channel: Channel, due: StoredRecord<Notice>[], now: number): Promise<void> {
    const { kernel, kind } = this.#options;
    const receiver = await this.#receiverOf(channel);
    const { spentUntil, notBefore, gone } = receiver.body;
    if (gone.includes(kind)) return void (await kernel.save(due.map(remove)));

    const pace = channel.type === "webhook" ? paceForPrograms : paceForPeople;
    const turns = now < notBefore ? 0 : turnsLeft(pace, spentUntil, now);
    if (turns === 0) {
      // Notices that are to be gathered fall due together, and the others one after another.
      const apartMs = channel.type === "webhook" ? pace.everyMs : 0;
      const first = Math.max(notBefore, nextTurnAt(pace, spentUntil));
      return void (await kernel.save(due.map((each, place) => put(each, { dueAt: first + place * apartMs }))));
    }

    const calls = await kernel.store.calls([...new Set(due.map(({ body }) => body.callId))]);
    const waiting: Waiting[] = [];
    const writes: RecordWrite[] = [];
    for (const record of due) {
      const call = calls.find(({ id }) => id === record.body.callId);
      if (!call || !isStillNews(record.body, call)) writes.push(remove(record));
      else waiting.push({ ...record, call, body: { ...record.body, tries: record.body.tries + 1 } });
    }
    const posts = postsOf(channel, waiting, turns);
    writes.push(...posts.flat().map((each) => put(each, { dueAt: now + leaseMs })));
    const body = { ...receiver.body, spentUntil: afterTurns(pace, spentUntil, now, posts.length) };
    if (!(await kernel.save([...writes, put(receiver, { body })]))) return;
    for (const each of posts.flat()) each.version += 1;
    await Promise.all(posts.map((post) => this.#send(channel, post)));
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
