import type { Principal } from "countersign";

export const companyDomain = "company.example";

/** Fictional accounts, named after what they are for. */
const accounts: Record<string, { name: string; roles: string[] }> = {
  employee: { name: "Demo Employee", roles: ["employee"] },
  colleague: { name: "Demo Colleague", roles: ["employee"] },
  manager: { name: "Demo Manager", roles: ["employee", "manager"] },
  finance: { name: "Demo Accountant", roles: ["finance"] },
  operator: { name: "Demo Operator", roles: ["operator"] },
};

export function addressOf(personId: string): string {
  return `${personId}@${companyDomain}`;
}

/** Stands in for the company's directory. */
export function findPerson(id: string): Principal | undefined {
  const account = Object.hasOwn(accounts, id) ? accounts[id] : undefined;
  return account && { id, roles: account.roles, attributes: { name: account.name, email: addressOf(id) } };
}
