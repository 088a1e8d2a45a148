// Run under a limit on file size, which SQLite meets as it would a full disk.
import { settledCall } from "../samples.fixture.ts";
import { sqlite } from "./index.ts";

const store = sqlite(process.argv[2] as string);
await store.open();
await settledCall(store, { tool: "before" });
await settledCall(store, { arguments: { text: "x".repeat(5_000_000) } }).catch((error) => console.log(String(error)));
await settledCall(store, { tool: "after" });
await store.close();
