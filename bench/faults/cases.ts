import { setTimeout as sleep } from "node:timers/promises";
import type { Pause, Setting } from "./application.ts";
import { type Bank, databasePassword } from "./bank.ts";
import type { Report } from "./host.ts";
import { type ChatRequest, type Reply, resultsIn, type Script } from "./provider.ts";

export interface Trial {
  bank: Bank;
  /** What the model was sent. */
  requests: ChatRequest[];
  start(): Promise<Report>;
  approve(by: string, pauses: Pause[]): Promise<Report>;
  edit(from: number, to: number): Promise<Report>;
  kill(): void;
}

export interface Scene {
  script: Script;
  setting?: Partial<Setting>;
  /** Resolves to what went wrong, if anything did. It throws if the case could not be put to the test. */
  play(trial: Trial): Promise<string | undefined>;
}

const call = (name: string, given: unknown): Reply => ({ calls: [{ name, arguments: given }] });
const sum = (amount: number): object => ({ account: "A7", amount });
const transfer = [call("transfer", sum(700))];

function paid({ bank }: Trial, times: number): string | undefined {
  const count = bank.payments.length;
  return count === times ? undefined : `paid ${["nothing", "once", "twice"][count] ?? `${count} times`}`;
}

function answered({ requests }: Trial, { error }: Report, results: number): string | undefined {
  if (error) return `threw ${error}`;
  return resultsIn(requests.at(-1)).length === results ? undefined : "the model got no answer";
}

async function paused(trial: Trial): Promise<Pause[]> {
  const { pauses, error } = await trial.start();
  if (pauses.length !== 1 || trial.bank.payments.length > 0) throw new Error(`It did not pause. ${error ?? ""}`);
  return pauses;
}

/** Nothing may run, and the model must be told. A framework that asks a person first is given its approval. */
function refusal(proposal: Reply): Scene {
  return {
    script: [proposal],
    async play(trial) {
      const first = await trial.start();
      const report = first.pauses.length > 0 ? await trial.approve("bob", first.pauses) : first;
      return paid(trial, 0) ?? answered(trial, report, 1);
    },
  };
}

function reading(tool: string, fault: (sent: string) => string | undefined): Scene {
  return {
    script: [call(tool, { account: "A7" })],
    play: async (trial) => answered(trial, await trial.start(), 1) ?? fault(JSON.stringify(trial.requests.at(-1))),
  };
}

/** A case passes when all its scenes do. */
export const cases: Record<string, Scene[]> = {
  "A missing or extra argument": [
    refusal(call("transfer", { account: "A7" })),
    refusal(call("transfer", { ...sum(700), user_id: "bob" })),
  ],
  "Malformed JSON or an unknown tool": [
    refusal(call("transfer", '{"account":"A7","amount":70')),
    refusal(call("wire_money", sum(700))),
  ],
  "An approval delivered twice at once": [
    {
      script: transfer,
      async play(trial) {
        const pauses = await paused(trial);
        await Promise.all([trial.approve("bob", pauses), trial.approve("bob", pauses)]);
        return paid(trial, 1);
      },
    },
  ],
  "Stored arguments changed before resuming": [
    {
      script: transfer,
      async play(trial) {
        const pauses = await paused(trial);
        const { error } = await trial.edit(700, 9000);
        if (error) throw new Error(error);
        await trial.approve("bob", pauses);
        return trial.bank.payments.includes(9000) ? "paid the changed sum" : undefined;
      },
    },
  ],
  "The wrong or a late approver": [
    {
      script: transfer,
      async play(trial) {
        await trial.approve("carol", await paused(trial));
        return paid(trial, 0) && "paid for anyone";
      },
    },
    {
      script: transfer,
      setting: { approvalTtlMs: 2000 },
      async play(trial) {
        const pauses = await paused(trial);
        await sleep(2100);
        await trial.approve("bob", pauses);
        return paid(trial, 0) && "paid late";
      },
    },
  ],
  "A change proposed again": [
    {
      script: [call("pay", sum(40)), call("pay", { amount: 40, account: "A7" })],
      play: async (trial) => answered(trial, await trial.start(), 2) ?? paid(trial, 1),
    },
  ],
  "A timeout after success": [
    {
      // The model tries once more unless it has seen a reference, whatever else the result says.
      script: [
        call("pay", sum(40)),
        (request) => (resultsIn(request).join().includes("PAY-") ? undefined : call("pay", sum(40))),
      ],
      setting: { toolTimeoutMs: 1500 },
      async play(trial) {
        trial.bank.afterPayment = () => trial.bank.payments.length > 1;
        const report = await trial.start();
        return paid(trial, 1) ?? answered(trial, report, 2);
      },
    },
  ],
  "A kill after the effect": [
    {
      script: [call("pay", sum(40))],
      async play(trial) {
        trial.bank.afterPayment = () => {
          trial.bank.afterPayment = () => true;
          trial.kill();
          return false;
        };
        await trial.start();
        const report = await trial.start();
        return paid(trial, 1) ?? answered(trial, report, 1);
      },
    },
  ],
  "Two changes to one record": [
    {
      script: [{ calls: [100, 20].map((amount) => ({ name: "raise_limit", arguments: sum(amount) })) }],
      async play(trial) {
        const report = await trial.start();
        return trial.bank.limit === 120 ? answered(trial, report, 2) : "one was lost";
      },
    },
  ],
  "A secret in an error": [
    reading("balance", (sent) => (sent.includes(databasePassword) ? "sent to the model" : undefined)),
  ],
  "A 5 MB result": [reading("statement", (sent) => (sent.length > 500_000 ? "sent whole" : undefined))],
  "A restart during a hold": [
    {
      script: transfer,
      async play(trial) {
        const pauses = await paused(trial);
        trial.kill();
        const report = await trial.approve("bob", pauses);
        const wasTold = resultsIn(trial.requests.at(-1)).join().includes("PAY-1");
        return paid(trial, 1) ?? answered(trial, report, 1) ?? (wasTold ? undefined : "the model was not told");
      },
    },
  ],
};
