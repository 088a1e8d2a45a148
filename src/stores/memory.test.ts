import { describe } from "vitest";
import { archiveConformance } from "./archive-conformance.fixture.ts";
import { storeConformance } from "./conformance.fixture.ts";
import { memoryStore } from "./memory.fixture.ts";

async function make() {
  const store = memoryStore();
  return () => store;
}

describe("as a store", () => storeConformance(make));
describe("as an archive", () => archiveConformance(make));
