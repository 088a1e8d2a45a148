import { createHandler, type HandlerOptions, type Listener, listen } from "countersign/server";
import type { Assistant } from "../assistant.ts";
import type { Expense } from "../company/business.ts";
import type { Company } from "../company/index.ts";
import { type InBoth, inBoth, inChinese } from "../company/names.ts";
import { nameOf } from "../company/people.ts";
import { player, scenes } from "./scenes.ts";
import type { Demo, Records, SceneName } from "./wire.ts";

const names = Object.keys(scenes) as SceneName[];

function about({ owner, purpose }: Expense): InBoth {
  const name = nameOf(owner);
  return inBoth(`${name.en} · ${purpose}`, `${name["zh-CN"]} · ${inChinese(purpose)}`);
}

function demoRoutes({ business, mail }: Company): HandlerOptions["extra"] {
  return async (request, caller, path) => {
    const route = `${request.method} ${path}`;
    if (route === "GET /demo") {
      const listed = names.map((name) => ({ name, title: scenes[name].title, shows: scenes[name].shows }));
      return Response.json({ player, scenes: listed } satisfies Demo);
    }
    if (route === "GET /records") {
      return Response.json({
        expenses: business.expenses().map((expense) => ({ ...expense, about: about(expense) })),
        changes: business.changes(),
        mailbox: mail.mailbox,
      } satisfies Records);
    }
    const name = names.find((each) => route === `POST /scenes/${each}`);
    if (!name || caller.principal !== player) return undefined;
    const body = await request.json().catch(() => undefined);
    const language = body?.language === "zh-CN" ? "zh-CN" : "en";
    return Response.json({ name: scenes[name].runs, prompt: scenes[name].stage(business, language)[language] });
  };
}

/** Serves the assistant with the console, on loopback. Whoever signs in may be any of its four people. */
export function serveDemo(
  { runtime, company }: Assistant,
  { port, ...options }: { port?: number } & Pick<HandlerOptions, "console">,
): Promise<Listener> {
  const switchBetween = [player, "manager", "finance", "operator"];
  return listen(createHandler({ ...options, runtime, switchBetween, extra: demoRoutes(company) }), {
    port,
    drainMs: 2000,
  });
}
