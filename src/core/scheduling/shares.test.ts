import { expect, test } from "vitest";
import { Shares } from "./shares.ts";

/** 96 places, after these claimants have taken all that they can. */
function flooded(claimantFor) {
  const shares = new Shares(96);
  for (let n = 0; n < 5000; n++) if (shares.admits(claimantFor(n))) shares.take(claimantFor(n));
  return shares;
}

test.each([
  ["one principal", 64, (n) => ({ tenant: "a", owner: "1", tool: `t${n}` })],
  ["one tool in a tenant", 72, (n) => ({ tenant: "a", owner: `${n}`, tool: "t" })],
  ["one tool", 80, (n) => ({ tenant: `${n}`, owner: `${n}`, tool: "t" })],
  ["one tenant", 88, (n) => ({ tenant: "a", owner: `${n}`, tool: `t${n}` })],
  ["principals with no tenant", 96, (n) => ({ tenant: "", owner: `${n}`, tool: `t${n}` })],
])("%s can take %i of 96 places", (_who, most, claimantFor) => {
  expect(flooded(claimantFor).used).toBe(most);
});

test.each([2, 3, 5, 10, 20])("%i greedy tools or principals leave places in their tenant and outside it", (many) => {
  for (const tenant of ["a", ""]) {
    const byTools = flooded((n) => ({ tenant, owner: `${n}`, tool: `t${n % many}` }));
    const byOwners = flooded((n) => ({ tenant, owner: `${n % many}`, tool: `t${n}` }));
    for (const shares of [byTools, byOwners]) {
      expect(shares.admits({ tenant, owner: "new", tool: "new" })).toBe(true);
      expect(shares.admits({ tenant: "b", owner: "new", tool: "new" })).toBe(true);
    }
  }
});

test.each([1, 2])("one claimant can take all of %i", (size) => {
  const [shares, claimant] = [new Shares(size), { tenant: "a", owner: "1", tool: "t" }];
  while (shares.admits(claimant)) shares.take(claimant);
  expect(shares.used).toBe(size);
});
