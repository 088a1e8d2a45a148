import { z } from "zod";
import { asksOf, requirementsOf } from "../../../core/dry-run.ts";
import type { ListedTool } from "../../../core/kernel.ts";
import type { Requirement } from "../../../core/model/approval-rule.ts";
import type { Budget } from "../../../core/model/budget.ts";
import type { Principal } from "../../../core/model/principal.ts";
import { say } from "../../../core/model/text/phrase.ts";
import type { Tool } from "../../../core/model/tool.ts";
import { internalsOf } from "../../../runtime/internals.ts";
import { peopleAmong, principalsOf } from "../people.ts";
import { HttpProblem } from "../problem.ts";
import * as replies from "../replies.ts";
import { label, type Route, route } from "../route.ts";
import type { Service } from "../service.ts";
import type { Catalogue, CatalogueTool, Finding, Runnable, Trial } from "../wire.ts";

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

function describe(
  { definition: tool, inputSchema, outputSchema }: ListedTool,
  runnables: readonly Runnable[],
  findings: Finding[] = [],
): CatalogueTool {
  const { name, description, title, fields, effect, trusted = false, timeoutMs, rateLimit } = tool;
  const rules = {
    approval: approvalOf(tool),
    signers: signersOf(tool.approval),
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
  const offering = runnables.filter(
    ({ kind, tools }) => kind === "agent" && (tools?.includes(name) ?? effect === "read"),
  );
  const agents = runnables.length > 0 ? offering.map((agent) => agent.name) : undefined;
  return { name, description, effect, inputSchema, outputSchema, wording: { title, fields }, rules, agents, findings };
}

function rolesIn(requirements: readonly Requirement[]): string[] {
  return requirements.flatMap(({ role, escalate }) => [role ?? [], escalate?.to.role ?? []].flat());
}

function signersOf(rule: Tool["approval"] | Budget["over"]): Requirement[] | undefined {
  return typeof rule === "object" ? requirementsOf(asksOf(rule, false)) : undefined;
}

function rolesNamedBy({ definition }: ListedTool): string[] {
  return [...(definition.roles ?? []), ...rolesIn(signersOf(definition.approval) ?? [])];
}

/** A rule that is a function names its roles only when it runs, so the people and the held calls are asked too. */
async function rolesInUse({ kernel, options }: Service, { tenant }: Principal): Promise<string[]> {
  const listed = Object.values(options.directory?.rules.principals ?? {});
  const shown = await Promise.all((options.switchBetween ?? []).map(principalsOf(kernel)));
  const held = await kernel.store.findCalls({ tenant: tenant ?? "", states: ["held"], order: "newest", limit: 100 });
  return [
    kernel.operatorRole,
    ...[...listed, ...shown].flatMap((each) => (each.tenant === tenant && each.roles) || []),
    ...rolesIn(held.flatMap(({ approval }) => approval?.requirements ?? [])),
    ...rolesIn(kernel.budgets().flatMap(({ over }) => signersOf(over) ?? [])),
  ];
}

export const trialRoute: Route = route(
  {
    name: "tryCall",
    method: "POST",
    path: "/api/catalogue/try",
    summary: "Who would have to sign this call of yours, by its tool's rule and the policy. Nothing is stored or run.",
    decides: true,
    body: z.strictObject({ name: label, arguments: z.looseObject({}) }),
    reply: replies.trial,
  },
  async ({ service: { kernel }, visitor, body }): Promise<Trial> => {
    const trial = await kernel.tryCall({ id: visitor.principal.id }, body);
    if (!trial.accepted) return { error: trial.error };
    const named = trial.requirements.flatMap(({ people = [] }) => people);
    return { requirements: trial.requirements, people: await peopleAmong(principalsOf(kernel), visitor, named) };
  },
);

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
  async ({ service, visitor: { principal, operates, administers }, query: { role, context } }): Promise<Catalogue> => {
    const { kernel } = service;
    if (role !== undefined && !operates) throw new HttpProblem("FORBIDDEN", say("others_tools"));
    const viewer = role === undefined ? principal : { ...principal, roles: role ? [role] : [] };
    const offered = await kernel.exposed(viewer, context ? [context] : []);
    const roleNames = kernel.roleNames();
    const skillTools = kernel.skills?.tools.map(({ name }) => name) ?? [];
    const runnables = internalsOf(service.options.runtime)
      .runs.openTo(viewer)
      .map((each) => ({ ...each, tools: each.tools && [...each.tools, ...skillTools] }));
    if (!operates)
      return {
        roles: [],
        roleNames,
        tools: offered.map((tool) => describe(tool, runnables)),
        hidden: [],
        findings: [],
      };

    // A tenant's operator learns nothing of tools that the host offers to other tenants only.
    const everything = kernel.tools.list();
    const everyRole = { ...principal, roles: [...(principal.roles ?? []), ...everything.flatMap(rolesNamedBy)] };
    const known = administers
      ? everything
      : await kernel.exposed(
          everyRole,
          everything.flatMap(({ definition }) => definition.contexts ?? []),
        );
    const roles = [...known.flatMap(rolesNamedBy), ...(await rolesInUse(service, principal))];
    const { lintCatalogue } = await import("../../../quality/lint/index.ts");
    const findings = lintCatalogue(offered, {
      discoveryThreshold: kernel.discoveryThreshold,
      budgets: kernel.budgets(),
    });
    const names = new Set(offered.map(({ definition }) => definition.name));
    return {
      roles: [...new Set(roles)].sort(),
      roleNames,
      tools: offered.map((tool) =>
        describe(
          tool,
          runnables,
          findings.filter((each) => each.tool === tool.definition.name),
        ),
      ),
      hidden: known.map(({ definition }) => definition.name).filter((name) => !names.has(name)),
      findings: findings.filter((each) => each.tool === undefined),
    };
  },
);
