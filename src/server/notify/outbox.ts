import type { Kernel } from "../../core/kernel.ts";
import { nameOf } from "../../core/model/digest.ts";
import { DefinitionError } from "../../core/model/errors.ts";
import type { Write } from "../../core/model/store.ts";
import type { Runtime } from "../../runtime/contract.ts";
import { kernelOf } from "../../runtime/internals.ts";
import { silentLog } from "../http/log.ts";
import type { Log } from "../http/options.ts";
import { parseSettings, webAddress } from "../http/settings.ts";
import { type Notice, newsIn, noticeLifeMs, wants } from "./notice.ts";
import { noticeId, queued } from "./rota.ts";
import { Sender } from "./sender.ts";
import { addressOf, type Channel, labelOf, type NotifySettings, notifySettings } from "./settings.ts";
import { isStandardSecret } from "./webhook.ts";

export interface NotifyOptions {
  runtime: Runtime;
  channels: NotifySettings;
  /** The console's address, which notices link to. A function is asked at each delivery. */
  url: string | (() => string);
  log?: Log;
}

/** `current` gives the channel as it is now configured, if it still is. */
function openOutbox(
  kernel: Kernel,
  current: () => Channel | undefined,
  kind: string,
  { url, log = silentLog }: Omit<NotifyOptions, "channels">,
): void {
  kernel.beforeCommit((call, before): Write[] => {
    const news = newsIn(call, before);
    const channel = current();
    if (!channel || !news || !wants(channel, call, news.about)) return [];
    const at = kernel.clock.now();
    const body: Notice = { callId: call.id, ...news, at, tries: 0 };
    // `closedAt` lets retention remove what a channel that is no longer configured left behind.
    const times = { dueAt: at, closedAt: at + noticeLifeMs };
    const id = noticeId(call, news.about);
    return [{ type: "record", record: { kind, id, version: 1, owner: call.owner, state: queued, ...times, body } }];
  });

  kernel.afterCommit((call, before) => {
    if (newsIn(call, before)) kernel.poke();
  });

  const sender = new Sender({ kernel, kind, current, url, log });
  kernel.onDue(kind, () => sender.flush());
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
      const kind = `notice_${nameOf(channel.name ?? addressOf(channel))}`;
      if (channels.has(kind)) {
        throw new DefinitionError(
          `Channel ${index + 1} has the name or address of an earlier one. Give each its own name.`,
        );
      }
      channels.set(kind, channel);
    }
    return () => {
      this.#channels = channels;
      for (const [kind, channel] of channels) {
        if (channel.type === "webhook" && !isStandardSecret(channel.secret)) {
          const advice = "A Standard Webhooks library needs it as whsec_ and the base64 of that text";
          this.#options.log?.warn({ channel: labelOf(channel) }, `a webhook's secret is not base64. ${advice}`);
        }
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
