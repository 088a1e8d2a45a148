import type { Principal } from "countersign";
import { type InBoth, inBoth } from "./names.ts";

export const companyDomain = "company.example";

/** Fictional accounts, named after what they are for. */
const accounts: Record<string, { name: InBoth; roles: string[] }> = {
  employee: { name: inBoth("Demo Employee", "演示员工"), roles: ["employee"] },
  colleague: { name: inBoth("Demo Colleague", "演示同事"), roles: ["employee"] },
  manager: { name: inBoth("Demo Manager", "演示经理"), roles: ["employee", "manager"] },
  finance: { name: inBoth("Demo Accountant", "演示会计"), roles: ["finance"] },
  operator: { name: inBoth("Demo Operator", "演示运维"), roles: ["operator"] },
};

export const roleNames: Record<string, InBoth> = {
  employee: inBoth("employee", "员工"),
  manager: inBoth("manager", "经理"),
  finance: inBoth("finance", "财务"),
  operator: inBoth("operator", "运维人员"),
};

export function nameOf(personId: string): InBoth {
  return accounts[personId]?.name ?? inBoth(personId, personId);
}

export function isCompanyAddress(address: string): boolean {
  return address.toLowerCase().endsWith(`@${companyDomain}`);
}

export function addressOf(personId: string): string {
  return `${personId}@${companyDomain}`;
}

/** Stands in for the company's directory. */
export function findPerson(id: string): Principal | undefined {
  const account = Object.hasOwn(accounts, id) ? accounts[id] : undefined;
  return account && { id, roles: account.roles, attributes: { name: account.name, email: addressOf(id) } };
}
