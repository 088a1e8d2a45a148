import type { ConversationServices } from "../core/conversation/services.ts";
import { checkRuntimeOptions } from "./check-options.ts";
import type { RuntimeOptions } from "./options.ts";

const dayMs = 24 * 60 * 60 * 1000;

type Rules = Pick<
  ConversationServices,
  "host" | "masks" | "approvalTtlMs" | "operatorRole" | "discoveryThreshold" | "skills" | "revision"
>;

/** The options that may be replaced while a runtime runs. The core reads each from its services at every use. */
export function rulesOf(options: RuntimeOptions): Rules {
  const { principal, policy, credentials, stage, expose, known, budgets, roleNames, skills, revision } = options;
  return {
    host: { principal, policy, credentials, stage, expose, known, budgets, roleNames },
    masks: options.masks ?? [],
    approvalTtlMs: options.approvalTtlMs ?? dayMs,
    operatorRole: options.operatorRole ?? "operator",
    discoveryThreshold: options.discovery?.threshold ?? 15,
    skills,
    revision,
  };
}

/** Checks other options, and returns the step that puts their rules in force. */
export function prepareRules(services: ConversationServices, options: RuntimeOptions): () => void {
  checkRuntimeOptions(options);
  const rules = rulesOf(options);
  return () => {
    for (const { name } of services.skills?.tools ?? []) services.registry.remove(name);
    for (const tool of rules.skills?.tools ?? []) services.registry.set(tool);
    Object.assign(services, rules);
    services.ledger.revision = rules.revision;
  };
}
