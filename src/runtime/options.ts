import type { Skills } from "../core/kernel.ts";
import type { Budget } from "../core/model/budget.ts";
import type { Clock } from "../core/model/clock.ts";
import type { CredentialsProvider, Exposure, Known, Policy, Stage } from "../core/model/host.ts";
import type { Awaitable } from "../core/model/json.ts";
import type { Limits } from "../core/model/limits.ts";
import type { Principal } from "../core/model/principal.ts";
import type { Store } from "../core/model/store.ts";
import type { DisplayNames } from "../core/model/text/reader.ts";
import type { Tool } from "../core/model/tool.ts";
import type { Mask } from "../core/results/redact.ts";
import type { RunOptions } from "../runs/index.ts";

export interface RuntimeOptions extends RunOptions {
  tools?: readonly Tool[];
  store: Store;
  /** Asked afresh at each use. `undefined` means that there is no such principal. */
  principal: (id: string) => Awaitable<Principal | null | undefined>;
  /** The host's say over every tool. It never loosens what a tool asks for. */
  policy?: Policy;
  /** Short-lived secrets for one attempt. They reach `execute` and `reconcile`, and nothing else. */
  credentials?: CredentialsProvider;
  /** The rollout stage: "read" exposes reads, "draft" adds drafts, and "write" (the default) everything. */
  stage?: Stage | ((principal: Principal) => Awaitable<Stage>);
  /** A further condition on whether a principal is offered a tool and may call it. */
  expose?: Exposure;
  /** Limits on what calls spend, across tools, conversations and processes. Give every process the same ones. */
  budgets?: readonly Budget[];
  /** Destinations that count as trusted, such as the company's own domain or the user's address book. */
  known?: Known;
  /** What people see in place of each role's id. A person's own name is `attributes.name`. */
  roleNames?: DisplayNames["roles"];
  /** Signs approvals and audit checkpoints. In a list, the first signs and all verify. PostgreSQL needs one. */
  secret?: string | readonly string[];
  /** How long a silent worker keeps a change before it becomes `unknown`. Default 30,000. */
  leaseMs?: number;
  /** Default 24 hours. */
  approvalTtlMs?: number;
  /** Holders of this role see their tenant's calls and may `resolve` them. Default "operator". */
  operatorRole?: string;
  /** Personal data to mask in results. */
  masks?: readonly Mask[];
  limits?: Partial<Limits>;
  skills?: Skills;
  discovery?: {
    /** Past this many exposed tools, the model gets the pinned ones and `search_tools`. Default 15. */
    threshold?: number;
    /** Embeds texts, to rank by meaning as well as by words. */
    embed?: (texts: string[]) => Promise<number[][]>;
  };
  /** Deletes settled calls and closed records after this long. Default: keep everything. */
  retentionMs?: number;
  /** @internal Names the rules in force. Every audit event of a call records it. */
  revision?: string;
  clock?: Clock;
  /** Like `Math.random`. It jitters waits; ids and secrets never come from it. */
  random?: () => number;
}
