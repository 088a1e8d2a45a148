import { setTimeout } from "node:timers/promises";
import { withStore } from "../../src/cli/open-store.ts";
import { pagesOfCalls } from "../../src/core/audit/paging.ts";
import { verifyAudit } from "../../src/core/audit/verify.ts";
import type { Call } from "../../src/core/model/call.ts";
import { systemClock } from "../../src/core/model/clock.ts";
import { callStates, openStates } from "../../src/core/model/states.ts";
import type { CallQuery, Store } from "../../src/core/model/store.ts";
import { overviewOf } from "../../src/reporting/overview.ts";
import type { PostgresServer } from "../support/postgres.ts";
import { check, type Findings, isAtRest, type Told } from "./checker.ts";
import { Fleet, type Propose, pick, secret } from "./fleet.ts";
import { startTarget, targetKinds } from "./target.ts";

const nodes = 3;
const clients = 24;
const settlingMs = 45_000;

export interface KillOptions {
  store: string;
  kills: number;
  /** The store's server, to crash after every so many kills. */
  outages?: { server: PostgresServer; everyKills: number };
  onKill?: (kills: number) => void;
}

export interface KillReport {
  kills: number;
  /** Kills of a node that had requests in hand. */
  killsUnderLoad: number;
  outages: number;
  payments: number;
  effects: number;
  /** Calls that lost an attempt to a crash and then succeeded with nobody's help. */
  recovered: number;
  /** Unknown calls that wait for an operator, by the kind of their target. */
  forOperator: Record<string, number>;
  /** Of those, the ones whose client had the result during an outage, from a node that died before it could store it. */
  answeredButUnknown: number;
  faults: Findings & { unapproved: string[]; audit: string[]; surprises: string[] };
}

function proposalOf(reference: string): Propose {
  const name = pick(targetKinds);
  // A blind target's unknown call rightly blocks its account until an operator comes, and here none does.
  const account = name !== "blind" && Math.random() < 0.3 ? `account${Math.floor(Math.random() * 40)}` : undefined;
  const input = { reference, account, keyed: Math.random() < 0.3, large: Math.random() < 0.2 };
  const turn = { conversation: reference, id: "t1" };
  return {
    type: "propose",
    principal: account ?? reference,
    turn,
    // One person makes all of an account's payments at once. With no key, a repeat that follows another would be asked, or new.
    key: account && reference,
    proposal: { name, arguments: JSON.stringify(input) },
  };
}

async function callsIn(store: Store, query: Omit<CallQuery, "limit">): Promise<Call[]> {
  const calls: Call[] = [];
  for await (const page of pagesOfCalls(store, query)) calls.push(...page);
  return calls;
}

async function auditProblems(store: Store, calls: readonly Call[], from: number): Promise<string[]> {
  const { problems } = await verifyAudit(store, [secret]);
  const kernel = { store, clock: systemClock, secrets: () => [secret] };
  const { states } = (await overviewOf(kernel, { tenant: "", from, before: Date.now() })).total;
  const miscounted = callStates.filter(
    (state) => (states[state] ?? 0) !== calls.filter((call) => call.state === state).length,
  );
  return [...problems, ...miscounted.map((state) => `The figures miscount the ${state} calls.`)];
}

/** Clients pay and approve without pause, and repeat what gets no answer, while nodes are killed at random moments. */
export async function runKills({ store: location, kills, outages, onKill }: KillOptions): Promise<KillReport> {
  const startedAt = Date.now();
  const told = new Map<string, Told>();
  const awaitingApproval = new Set<string>();
  const unapproved: string[] = [];
  const target = await startTarget((reference) => awaitingApproval.has(reference) && unapproved.push(reference));
  const fleet = await Fleet.start(nodes, { store: location, target: target.url, leaseMs: 1500 });
  const counts = { kills: 0, killsUnderLoad: 0, outages: 0 };

  async function pay(): Promise<void> {
    const reference = `payment${told.size}`;
    const request = proposalOf(reference);
    const account: Told = { outcomes: [], approved: false };
    told.set(reference, account);
    if (JSON.parse(request.proposal.arguments as string).large) awaitingApproval.add(reference);
    // One request in ten is delivered twice.
    const deliver = <Result>(send: () => Promise<Result>): Promise<Result[]> =>
      Promise.all(Math.random() < 0.1 ? [send(), send()] : [send()]);
    let [outcome] = await deliver(() => fleet.insist(request, account.outcomes));
    // It is queued behind another payment on its account, and will be held when its turn comes.
    while (outcome?.status === "pending" && awaitingApproval.has(reference)) {
      await setTimeout(200);
      outcome = await fleet.insist(request, account.outcomes);
    }
    if (outcome?.status !== "held") return;
    const { id, digest } = outcome.approval;
    await setTimeout(Math.random() * 50);
    awaitingApproval.delete(reference);
    const decisions = await deliver(() => fleet.insist({ type: "approve", principal: "manager", id, digest }));
    account.approved = decisions.some(({ accepted }) => accepted);
  }

  async function client(): Promise<void> {
    while (counts.kills < kills) await pay();
  }

  async function killer(): Promise<void> {
    while (counts.kills < kills) {
      // Most kills leave a node up to recover the work. Some leave none.
      const up = await fleet.up(Math.random() < 0.8 ? 2 : 1);
      await setTimeout(Math.random() * 500);
      if ((await fleet.kill(pick(up))) > 0) counts.killsUnderLoad += 1;
      if (outages && (counts.kills + 1) % outages.everyKills === 0) {
        await setTimeout(Math.random() * 500);
        await outages.server.restart();
        counts.outages += 1;
      }
      counts.kills += 1;
      onKill?.(counts.kills);
    }
  }

  try {
    await Promise.all([killer(), ...Array.from({ length: clients }, client)]);
    await fleet.up(nodes);
    return await withStore(location, async (store) => {
      // Only a blind target's call may be left to an operator for good.
      const isDone = (call: Call): boolean => isAtRest(call) && call.tool === "blind";
      for (const deadline = Date.now() + settlingMs; Date.now() < deadline; await setTimeout(250)) {
        if ((await callsIn(store, { states: openStates })).every(isDone)) break;
      }
      await fleet.stop();
      const calls = await callsIn(store, {});
      const forOperator: Record<string, number> = {};
      for (const { state, tool } of calls) if (state === "unknown") forOperator[tool] = (forOperator[tool] ?? 0) + 1;
      const wasAnswered = (call: Call): boolean | undefined =>
        told.get(String(call.arguments.reference))?.outcomes.some(({ status }) => status === "succeeded");
      return {
        ...counts,
        payments: told.size,
        effects: target.effects.size,
        recovered: calls.filter(({ state, attempts }) => state === "succeeded" && attempts[0]?.end !== "succeeded")
          .length,
        forOperator,
        answeredButUnknown: calls.filter((call) => call.state === "unknown" && wasAnswered(call)).length,
        faults: {
          ...check(target, told, calls),
          unapproved,
          audit: await auditProblems(store, calls, startedAt),
          surprises: [...fleet.surprises],
        },
      };
    });
  } finally {
    await fleet.stop();
    target.close();
  }
}
