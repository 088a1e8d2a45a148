import { setTimeout } from "node:timers/promises";
import {
  type Clock,
  createRuntime,
  defineTool,
  defineWorkflow,
  type Outcome,
  type Runtime,
  type RuntimeOptions,
  type Tool,
} from "countersign";
import { openaiChat } from "countersign/openai";
import { sqlite } from "countersign/sqlite";
import { median } from "./rounds.ts";

/** Sets up a load of this size, and gives what one ordinary operation then costs. */
type Row = (
  size: number,
  open: (options: Partial<RuntimeOptions>, background?: boolean) => Promise<Runtime>,
) => Promise<number>;

const input = { type: "object", properties: { n: { type: "number" }, to: { type: "string" } } };
const read = (name: string, execute: () => unknown = () => 1): Tool =>
  defineTool({ name, description: name, effect: "read", input, execute });
const write = (name: string, more: Partial<Tool> = {}): Tool =>
  defineTool({
    name,
    description: name,
    effect: "write",
    input,
    authorize: () => true,
    approval: "self",
    execute: () => 1,
    ...more,
  } as never);

function call(runtime: Runtime, who: string, name: string, n = 0, conversation = `c${n}`): Promise<Outcome> {
  return runtime.as(who).turn({ conversation }).call({ name, arguments: { n } });
}

function times<Result>(count: number, work: (n: number) => Promise<Result>): Promise<Result[]> {
  return Promise.all(Array.from({ length: count }, (_, n) => work(n)));
}

/** In batches, since a queue is bounded. */
async function fill(count: number, work: (n: number) => Promise<unknown>): Promise<void> {
  for (let done = 0; done < count; done += 500) await times(Math.min(500, count - done), (n) => work(done + n));
}

async function medianMs(work: (n: number) => Promise<unknown>, samples = 101): Promise<number> {
  const spent: number[] = [];
  for (let n = 0; n < samples; n++) {
    const since = performance.now();
    await work(n);
    spent.push(performance.now() - since);
  }
  return median(spent);
}

async function approveAndWait(runtime: Runtime, who: string, held: Outcome, waits = true): Promise<void> {
  if (held.status !== "held") throw new Error(`Expected a hold, not ${JSON.stringify(held)}.`);
  await runtime.as(who).approve(held.approval.id, { digest: held.approval.digest });
  if (waits) await runtime.as(who).wait(held.callId);
}

const never = (): Promise<never> => new Promise(() => {});

function skippingClock(): Clock & { aheadMs: number } {
  const clock = {
    aheadMs: 0,
    now: (): number => Date.now() + clock.aheadMs,
    after: (delayMs: number, callback: () => void) => clearTimeout.bind(null, globalThis.setTimeout(callback, delayMs)),
  };
  return clock;
}

function turns(usesUpdates: boolean, tool: Tool): Row {
  return async (size, open) => {
    const runtime = await open({ tools: [read("look"), tool] });
    await call(runtime, "a:1", "look", 0, "long");
    const oneTurn = async (n: number): Promise<void> => {
      const turn = runtime.as("a:1").turn({ conversation: "long", prompt: `Do ${n}.` });
      if (usesUpdates) await turn.updates(openaiChat);
      await turn.tools(openaiChat);
      await turn.call({ name: tool.name, arguments: { n } });
      await turn.end();
    };
    for (let n = 0; n < size; n++) await oneTurn(n);
    return medianMs((n) => oneTurn(size + n));
  };
}

/** Each row's name, the larger of its two sizes, and the row. */
export const loadRows: [name: string, size: number, row: Row][] = [
  [
    "Another tenant's read beside hanging calls, ms",
    4200,
    async (size, open) => {
      const runtime = await open({ tools: [read("hang", never), read("look")] });
      void times(size, (n) => call(runtime, `a:${n % 50}`, "hang", n)).catch(() => {});
      await setTimeout(1500);
      return medianMs((n) => call(runtime, "b:1", "look", n));
    },
  ],
  [
    "An approved call beside a slow tool's queue, ms",
    800,
    async (size, open) => {
      const runtime = await open({
        tools: [write("slow", { concurrency: 1, execute: () => setTimeout(250) }), write("pay")],
      });
      await fill(size, async (n) => approveAndWait(runtime, "a:1", await call(runtime, "a:1", "slow", n), false));
      return medianMs(async (n) => approveAndWait(runtime, "b:1", await call(runtime, "b:1", "pay", n)), 31);
    },
  ],
  [
    "An approved call in another tenant's queue for the same tool, ms",
    1000,
    async (size, open) => {
      const tools = [write("slow", { concurrency: 1, execute: () => setTimeout(20) })];
      const filler = await open({ tools }, false);
      await fill(size, async (n) => approveAndWait(filler, "a:1", await call(filler, "a:1", "slow", n), false));
      const runtime = await open({ tools });
      return medianMs(async (n) => approveAndWait(runtime, "b:1", await call(runtime, "b:1", "slow", n)), 15);
    },
  ],
  [
    "An approved call beside due calls that have no place, ms",
    5000,
    async (size, open) => {
      const tools = [write("hang", { execute: never }), write("pay")];
      const filler = await open({ tools }, false);
      await fill(size, async (n) => approveAndWait(filler, "a:1", await call(filler, "a:1", "hang", n), false));
      const runtime = await open({ tools });
      await setTimeout(2000);
      return medianMs(async (n) => approveAndWait(runtime, "b:1", await call(runtime, "b:1", "pay", n)));
    },
  ],
  [
    "A run resumed beside resumed runs that hang, ms",
    3000,
    async (size, open) => {
      const clock = skippingClock();
      const pay = write("pay");
      const hangs = defineWorkflow({
        name: "hangs",
        input,
        run: ({ step }) => step.sleep("nap", { ms: 3_600_000 }).then(never),
      });
      let onPaid = (): void => {};
      const pays = defineWorkflow({
        name: "pays",
        input,
        run: ({ input, step }) => step.call("pay", pay, input as never).then(() => onPaid()),
      });
      const runtime = await open({ tools: [pay], workflows: [hangs, pays], clock });
      await fill(size, (n) => runtime.as("a:1").run("hangs", { input: { n } }));
      clock.aheadMs = 3_600_000;
      await setTimeout(2000);
      const other = runtime.as("b:1");
      return medianMs(async (n) => {
        await other.run("pays", { input: { n } });
        const paid = new Promise<void>((resolve) => (onPaid = resolve));
        for (const { id, digest } of await other.approvals()) await other.approve(id, { digest });
        await paid;
      }, 51);
    },
  ],
  [
    "An approved call as approvals expire, ms",
    10_000,
    async (size, open) => {
      const clock = skippingClock();
      const runtime = await open({ tools: [write("pay")], clock, approvalTtlMs: 3_600_000 });
      const ordinary = async (n: number): Promise<void> =>
        approveAndWait(runtime, "b:1", await call(runtime, "b:1", "pay", n));
      const spent: number[] = [];
      // The smaller backlog is gone after a few calls, so it is made again for each sample.
      for (let sample = 0; sample < 5; sample++) {
        await fill(size, (n) => call(runtime, "a:1", "pay", sample * size + n));
        await setTimeout(1500);
        clock.aheadMs += 2 * 3_600_000;
        await ordinary(-1 - sample);
        spent.push(await medianMs(() => ordinary(sample), 1));
        while ((await runtime.as("a:1").calls({ states: ["held"], limit: 1 })).length > 0) await setTimeout(100);
      }
      return median(spent);
    },
  ],
  [
    "A read beside users whose calls throw, ms",
    100,
    async (size, open) => {
      const look = defineTool({
        ...read("look"),
        execute: ({ principal }) => (principal.tenant === "a" ? Promise.reject(new Error("404")) : 1),
      } as Tool & { effect: "read" });
      const runtime = await open({ tools: [look] });
      await times(size * 10, (n) => call(runtime, `a:${n % size}`, "look", n));
      return medianMs(async (n) => {
        if ((await call(runtime, "b:1", "look", n)).status !== "succeeded")
          throw new Error("The breaker tripped for all.");
      });
    },
  ],
  ["A turn after turns with a hold, ms", 2000, turns(true, write("pay"))],
  ["The same, without updates, ms", 2000, turns(false, write("pay"))],
  ["A turn with requires, ms", 2000, turns(true, write("pay", { approval: "never", requires: ["look"] }))],
  [
    "A call among conversations of 512 KiB, ms",
    80,
    async (size, open) => {
      const runtime = await open({ tools: [write("send", { approval: "if-influenced", sinks: ["to"] })] });
      const page = (n: number): string =>
        Array.from({ length: 65_536 }, (_, word) => `w${(word * 7919 + n) % 99_991}`.padEnd(7, "x")).join(" ");
      const send = (n: number, untrusted?: string[]): Promise<Outcome> =>
        runtime
          .as("a:1")
          .turn({ conversation: `c${n % size}`, prompt: "Write to Kim.", untrusted })
          .call({ name: "send", arguments: { to: "Kim", n } });
      for (let n = 0; n < size; n++) await send(n, [page(n)]);
      // A conversation's first turns read its text once.
      for (let n = size; n < 3 * size; n++) await send(n);
      return medianMs((n) => send(3 * size + n));
    },
  ],
  [
    "An empty inbox beside holds, ms",
    10_000,
    async (size, open) => {
      const runtime = await open({ tools: [write("pay")] });
      await fill(size, (n) => call(runtime, "a:1", "pay", n));
      return medianMs(() => runtime.as("a:2").approvals());
    },
  ],
  [
    "Idle beside due calls of a missing tool, % of a core",
    5000,
    async (size, open) => {
      const policy = () => ({ decision: "defer", until: Date.now() + 20 }) as const;
      const filler = await open({ tools: [write("pay", { approval: "never" })], policy }, false);
      await fill(size, (n) => call(filler, "a:1", "pay", n));
      await open({});
      // Sealing and indexing what was just written comes first.
      await setTimeout(8000);
      const since = process.cpuUsage();
      await setTimeout(5000);
      const { user, system } = process.cpuUsage(since);
      return (user + system) / 50_000;
    },
  ],
];

/** Runs one row on a store of its own. */
export async function measureLoad(row: Row, size: number, path: string): Promise<number> {
  const opened: Runtime[] = [];
  try {
    return await row(size, async (options, background = true) => {
      const principal: RuntimeOptions["principal"] = (id) => ({ id, tenant: id.split(":")[0], roles: ["staff"] });
      const runtime = createRuntime({ ...options, store: sqlite(path), principal });
      runtime.on("error", () => {});
      opened.push(runtime);
      await runtime.start({ background });
      return runtime;
    });
  } finally {
    for (const runtime of opened) await runtime.close({ timeoutMs: 0 });
  }
}
