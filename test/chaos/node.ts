// One process of the fleet: an ordinary runtime that does what its parent asks.
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { type Budget, createRuntime, type Decision, defineTool, type Outcome } from "countersign";
import { storeAt } from "../../src/cli/open-store.ts";
import type { NodeSettings, Request } from "./fleet.ts";
import { type TargetKind, targetKinds } from "./target.ts";

const settings: NodeSettings = JSON.parse(process.env.CHAOS_NODE ?? "");

interface Sending {
  input: Record<string, unknown>;
  idempotencyKey: string;
  attempt: number;
}

function send(action: string, kind: TargetKind, { input, idempotencyKey: key, attempt }: Sending): Promise<string> {
  const query = new URLSearchParams({ kind, key, attempt: String(attempt), reference: String(input.reference) });
  return new Promise((resolve, reject) => {
    get(`${settings.target}/${action}?${query}`, (response) => resolve(text(response))).on("error", reject);
  });
}

const tools = targetKinds.map((kind) =>
  defineTool({
    name: kind,
    description: "Make a payment.",
    effect: "write",
    input: {
      type: "object",
      properties: {
        reference: { type: "string" },
        account: { type: "string" },
        keyed: { type: "boolean" },
        large: { type: "boolean" },
        purse: { type: "string" },
        cents: { type: "integer" },
      },
      required: ["reference"],
    },
    key: ({ input }) => (input.keyed ? input.reference : undefined),
    resource: ({ input }) => input.account,
    authorize: () => true,
    approval: ({ input }) => (input.large ? { role: "manager" } : "never"),
    idempotent: kind === "deduplicates",
    async execute(context) {
      if ((await send("pay", kind, context)) !== "applied") throw new Error("The attempt was fenced.");
      return { paid: context.input.reference };
    },
    reconcile:
      kind === "answers"
        ? async (context) =>
            (await send("ask", kind, context)) === "applied"
              ? { status: "applied", output: { paid: context.input.reference } }
              : { status: "absent" }
        : undefined,
  }),
);

function budgetOf(limit: number): Budget {
  const centsOf: Budget["amounts"][string] = ({ input }) => input.cents;
  const amounts = Object.fromEntries(targetKinds.map((kind) => [kind, centsOf]));
  return { name: "purses", amounts, per: ({ input }) => input.purse, limit, window: { ms: 3_600_000 } };
}

const runtime = createRuntime({
  tools,
  budgets: settings.limit === undefined ? [] : [budgetOf(settings.limit)],
  store: await storeAt(settings.store),
  secret: settings.secret,
  leaseMs: settings.leaseMs,
  principal: (id) => ({ id, roles: id.startsWith("manager") ? ["manager"] : [] }),
});

function serve(request: Request): Promise<Outcome | Decision> {
  const actor = runtime.as(request.principal);
  if (request.type === "approve") return actor.approve(request.id, { digest: request.digest });
  return actor.turn(request.turn).call(request.proposal, { key: request.key });
}

function reply(message: object): void {
  process.send?.(message, () => {});
}

runtime.on("error", (error) => String(error).includes("was fenced") || reply({ reported: String(error) }));
process.on("disconnect", () => process.exit());
// A node that starts during an outage fails to, as it should; its supervisor starts another.
await runtime.start().catch((error) => {
  if (error.name !== "StoreError") throw error;
  process.exit(75);
});
process.on("message", ({ serial, request }: { serial: number; request: Request }) => {
  serve(request).then(
    (result) => reply({ serial, result }),
    (error) => reply({ serial, reported: String(error) }),
  );
});
reply({ ready: true });
