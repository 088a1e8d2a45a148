import { onTestFinished, test } from "vitest";
import { queryOnce, startPostgres } from "../support/postgres.ts";
import { finishMidWork, midWorkSamples } from "./finish.fixture.ts";

test.each(midWorkSamples("postgres"))("%s, left in mid-work, opens and finishes", async (_name, dump, payments) => {
  const server = await startPostgres();
  onTestFinished(() => server.stop());
  const url = await server.createDatabase();
  await queryOnce(url, dump.toString());
  await finishMidWork(url, payments);
});
