// Prints the id of a call that it stored, and exits while many more are being written.
import { setTimeout } from "node:timers/promises";
import { settledCall } from "../samples.fixture.ts";
import { sqlite } from "./index.ts";

async function main(): Promise<void> {
  const store = sqlite(process.argv[2] as string);
  await store.open();
  console.log((await settledCall(store)).id);
  for (let count = 0; count < 500; count++) settledCall(store);
  await setTimeout(0);
  await setTimeout(5);
  process.exit(0);
}

main();
