import type { ChatApps } from "../chat/apps.ts";
import type { Outboxes } from "../notify/outbox.ts";
import type { Config } from "./file.ts";

/** Checks the `notify` and `chat` sections, and returns the steps that put them in force. */
export function prepareMessaging({ settings, place }: Config, outboxes: Outboxes, chatApps: ChatApps): (() => void)[] {
  const inSection = (section: string, prepare: () => () => void): (() => void) => {
    try {
      return prepare();
    } catch (error) {
      throw place.at(section).blame(error);
    }
  };
  return [
    inSection("notify", () => outboxes.prepare(settings.notify)),
    inSection("chat", () => chatApps.prepare(settings.chat)),
  ];
}
