// A worker process. Its tool and its scripted model are the test's HTTP server, which sees what really happens.
import { DefaultLogger, Runtime } from "@temporalio/worker";
import { createRuntime } from "../../src/index.ts";
import { temporal } from "../../src/runs/temporal/index.ts";
import { postgres } from "../../src/stores/postgres/index.ts";
import { application } from "./application.fixture.ts";

const { url, engine, secret, backEnd } = JSON.parse(process.env.SITE);
Runtime.install({ logger: new DefaultLogger("ERROR") });
const runtime = createRuntime({ ...application(backEnd), store: postgres(url), engine: temporal(engine), secret });
await runtime.start();
process.on("disconnect", () => process.exit());
process.send("ready");
