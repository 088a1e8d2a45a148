import { createRequire } from "node:module";
import { isDeepStrictEqual } from "node:util";
import type { Kernel } from "../../core/kernel.ts";
import { sleep, systemClock } from "../../core/model/clock.ts";
import { nameOf } from "../../core/model/digest.ts";
import { DefinitionError } from "../../core/model/errors.ts";
import { languageFor } from "../../core/model/text/index.ts";
import { backoffMs } from "../../core/scheduling/backoff.ts";
import type { Runtime } from "../../runtime/contract.ts";
import { kernelOf } from "../../runtime/internals.ts";
import { causeOf, silentLog } from "../http/log.ts";
import type { Log } from "../http/options.ts";
import { parseSettings, webAddress } from "../http/settings.ts";
import { answerClick } from "./click.ts";
import type { App } from "./desk.ts";
import { Rounds } from "./rounds.ts";
import type { ChatService, Listener } from "./service.ts";
import { type AppSettings, type ChatSettings, chatSettings } from "./settings.ts";
import { chatWords } from "./words.ts";

export interface ChatOptions {
  runtime: Runtime;
  apps: ChatSettings;
  /** The console's address, which cards link to. A function is asked for each card. */
  url: string | (() => string);
  log?: Log;
}

const sdks = { feishu: ["@larksuiteoapi/node-sdk"], slack: ["@slack/socket-mode", "@slack/web-api"] };
/** A connection that lasted this long was sound, so the next is made at once. */
const steadyMs = 10_000;

function checkInstalled({ type }: AppSettings): void {
  for (const sdk of sdks[type]) {
    try {
      createRequire(import.meta.url).resolve(sdk);
    } catch {
      throw new DefinitionError(`A ${type} app needs the "${sdk}" package: npm install ${sdks[type].join(" ")}`);
    }
  }
}

async function loadService(settings: AppSettings): Promise<ChatService> {
  if (settings.type === "feishu") return (await import("./feishu.ts")).feishu(settings);
  return (await import("./slack.ts")).slack(settings);
}

function connectionOf({ people: _people, language: _language, timeZone: _zone, ...connection }: AppSettings): object {
  return connection;
}

/** One app in this process, through every reload. */
class RunningApp {
  readonly #base: Omit<App, "settings" | "service">;
  readonly #rounds = new Rounds();
  #settings: AppSettings | undefined;
  #connection: { service?: ChatService; ending: AbortController } | undefined;

  constructor(base: Omit<App, "settings" | "service">) {
    this.#base = base;
    const { kernel } = base;
    kernel.afterCommit((call, before) => {
      if (!call.approval || (call.state === before?.state && call.approval === before.approval)) return;
      this.#rounds.hurry(call);
      kernel.poke();
    });
    kernel.every(0, () => this.#work());
    kernel.closing.addEventListener("abort", () => this.configure(undefined));
  }

  configure(settings: AppSettings | undefined): void {
    if (!settings || !this.#settings || !isDeepStrictEqual(connectionOf(settings), connectionOf(this.#settings))) {
      this.#connection?.ending.abort();
      this.#connection = undefined;
    }
    this.#settings = settings;
    this.#rounds.hurry();
  }

  #current(): App | undefined {
    const [settings, service] = [this.#settings, this.#connection?.service];
    return settings && service && { ...this.#base, settings, service };
  }

  async #work(): Promise<void> {
    if (this.#settings && !this.#connection) {
      const [settings, connection] = [this.#settings, { ending: new AbortController() }];
      this.#connection = connection;
      const service = await loadService(settings);
      Object.assign(connection, { service });
      this.#stayConnected({ ...this.#base, settings, service }, connection.ending.signal).catch(
        this.#base.kernel.report,
      );
    }
    await this.#rounds.run(() => this.#current());
  }

  async #stayConnected(app: App, signal: AbortSignal): Promise<void> {
    const { kernel, log, name, service } = app;
    const listener: Listener = {
      onClick: (click) => {
        // After a reload has removed the app, nobody is listed.
        const settings = this.#settings ?? { ...app.settings, people: {} };
        return kernel.track(answerClick({ ...app, settings }, click));
      },
      holdOn: () => chatWords[languageFor((this.#settings ?? app.settings).language)].holdOn,
      onOpen: () => log.info({ app: name }, "a chat app is connected"),
      onTrouble: (cause) => log.warn({ app: name, cause: causeOf(cause) }, "a chat app's connection has trouble"),
    };
    for (let failures = 0; !signal.aborted; ) {
      const began = performance.now();
      await service.listen(listener, signal).catch((error) => signal.aborted || listener.onTrouble(causeOf(error)));
      failures = performance.now() - began > steadyMs ? 0 : failures + 1;
      await sleep(systemClock, failures && backoffMs(failures, 500, 60_000, Math.random), signal);
    }
  }
}

/** A runtime's chat apps, which may be replaced while it runs. */
export class ChatApps {
  readonly #options: Omit<ChatOptions, "apps">;
  readonly #kernel: Kernel;
  readonly #running = new Map<string, RunningApp>();

  constructor(options: Omit<ChatOptions, "apps">) {
    if (typeof options.url !== "function") parseSettings("chat url", webAddress, options.url);
    this.#options = options;
    this.#kernel = kernelOf(options.runtime);
  }

  /** Checks these apps, and returns the step that puts them in place of the present ones. */
  prepare(settings: ChatSettings): () => void {
    const apps = new Map<string, AppSettings>();
    const credentials = new Set<string>();
    for (const [index, app] of parseSettings("chat", chatSettings, settings).entries()) {
      const [name, credential] = [app.name ?? app.type, app.type === "feishu" ? app.appId : app.appToken];
      if (apps.has(name)) throw new DefinitionError(`App ${index + 1} needs a name of its own.`);
      // The service gives each click to only one of an app's connections.
      if (credentials.has(credential)) throw new DefinitionError(`App ${index + 1} is listed twice. List it once.`);
      checkInstalled(app);
      apps.set(name, app);
      credentials.add(credential);
    }
    return () => {
      const { url, log = silentLog } = this.#options;
      for (const name of apps.keys()) {
        if (this.#running.has(name)) continue;
        this.#running.set(name, new RunningApp({ kernel: this.#kernel, name, kind: `chat_${nameOf(name)}`, url, log }));
      }
      for (const [name, running] of this.#running) running.configure(apps.get(name));
    };
  }
}

/**
 * Sends each listed person a card for every approval that awaits them, and takes their decisions from it. It works
 * while the runtime does background work, and ends with it. Any number of processes on one store may call it.
 */
export function connectChat(options: ChatOptions): void {
  new ChatApps(options).prepare(options.apps)();
}
