import { z } from "zod";
import { asksOf, requirementsOf } from "../../../core/dry-run.ts";
import type { ListedTool } from "../../../core/kernel.ts";
import type { Tool } from "../../../core/model/tool.ts";
import { HttpProblem } from "../problem.ts";
import * as replies from "../replies.ts";
import { label, type Route, route } from "../route.ts";
import type { Catalogue, CatalogueTool, Finding } from "../wire.ts";

const functions = [
  "validate",
  "load",
  "authorize",
  "check",
  "preview",
  "key",
  "resource",
  "reconcile",
  "undo",
] as const;

function approvalOf({ approval = "never" }: Tool): CatalogueTool["rules"]["approval"] {
  if (typeof approval === "function") return "computed";
  if (typeof approval === "string") return approval;
  if ("self" in approval) return "self";
  return "role" in approval && approval.role !== undefined
    ? { role: approval.role, count: approval.count ?? 1 }
    : "computed";
}

function describe({ definition: tool, inputSchema, outputSchema }: ListedTool, findings: Finding[]): CatalogueTool {
  const { name, description, effect, trusted = false, timeoutMs, rateLimit } = tool;
  const rules = {
    approval: approvalOf(tool),
    signers: typeof tool.approval === "object" ? requirementsOf(asksOf(tool.approval, false)) : undefined,
    remember: tool.remember === true,
    roles: [...(tool.roles ?? [])],
    contexts: [...(tool.contexts ?? [])],
    requires: [...(tool.requires ?? [])],
    sinks: [...(tool.sinks ?? [])],
    trusted: typeof trusted === "boolean" ? trusted : [...trusted],
    irreversible: tool.irreversible === true,
    idempotent: Boolean(tool.idempotent),
    has: functions.filter((each) => tool[each] !== undefined),
    timeoutMs,
    rateLimit,
    variants: Object.keys(tool.variants ?? {}),
  };
  return { name, description, effect, inputSchema, outputSchema, rules, findings };
}

function rolesNamedBy({ definition }: ListedTool): string[] {
  const approval = approvalOf(definition);
  return [...(definition.roles ?? []), ...(typeof approval === "object" ? [approval.role] : [])];
}

export const catalogueRoute: Route = route(
  {
    name: "getCatalogue",
    method: "GET",
    path: "/api/catalogue",
    summary: "The tools that you are offered, with their rules. Operators also get lint findings.",
    query: z.strictObject({
      role: z.string().max(512).optional().describe("For operators: as a holder of this role sees it. Empty for none."),
      context: label.optional(),
    }),
    reply: replies.catalogue,
  },
  async ({
    service: { kernel, options },
    visitor: { principal, operates, administers },
    query: { role, context },
  }): Promise<Catalogue> => {
    if (role !== undefined && !operates)
      throw new HttpProblem("FORBIDDEN", "Only an operator may see another role's tools.");
    const viewer = role === undefined ? principal : { ...principal, roles: role ? [role] : [] };
    const offered = await kernel.exposed(viewer, context ? [context] : []);
    if (!operates) return { roles: [], tools: offered.map((tool) => describe(tool, [])), hidden: [], findings: [] };

    // A tenant's operator learns nothing of tools that the host offers to other tenants only.
    const everything = kernel.tools.list();
    const everyRole = { ...principal, roles: [...(principal.roles ?? []), ...everything.flatMap(rolesNamedBy)] };
    const known = administers
      ? everything
      : await kernel.exposed(
          everyRole,
          everything.flatMap(({ definition }) => definition.contexts ?? []),
        );
    const listed = Object.values(options.directory?.rules.principals ?? {}).filter(
      ({ tenant }) => tenant === principal.tenant,
    );
    const roles = [kernel.operatorRole, ...known.flatMap(rolesNamedBy), ...listed.flatMap((each) => each.roles ?? [])];
    const { lintCatalogue } = await import("../../../quality/lint/index.ts");
    const findings = lintCatalogue(offered, {
      discoveryThreshold: kernel.discoveryThreshold,
      budgets: kernel.budgets(),
    });
    const names = new Set(offered.map(({ definition }) => definition.name));
    return {
      roles: [...new Set(roles)].sort(),
      tools: offered.map((tool) =>
        describe(
          tool,
          findings.filter((each) => each.tool === tool.definition.name),
        ),
      ),
      hidden: known.map(({ definition }) => definition.name).filter((name) => !names.has(name)),
      findings: findings.filter((each) => each.tool === undefined),
    };
  },
);
