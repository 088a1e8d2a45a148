import { DefinitionError } from "../../core/model/errors.ts";
import { checkFields, checkLimits } from "../definition-checks.ts";
import type { Engine, EngineHost, Progress } from "../engine.ts";
import { type Client, type Connection, load, workflowBundle } from "./sdk.ts";

export interface TemporalOptions {
  /** Default "127.0.0.1:7233". */
  address?: string;
  /** Default "default". */
  namespace?: string;
  /** Runtimes that share a store share a queue, and no others may use it. Default "countersign". */
  taskQueue?: string;
  /** As Temporal's own connections take them. */
  tls?: boolean | object;
  apiKey?: string;
  /** How long a silent worker keeps a run before another takes it. Default 30,000. */
  heartbeatTimeoutMs?: number;
  /** Runs that this process works on at once. Default 100. */
  concurrency?: number;
}

const wakeTimeoutMs = 10_000;

/**
 * Has Temporal decide where and when runs advance: `createRuntime({ engine: temporal(), store: postgres(url) })`.
 * Temporal is told only ids and times. Prompts, arguments and results stay in the store.
 */
export function temporal(options: TemporalOptions = {}): Engine {
  const fields = ["address", "namespace", "taskQueue", "tls", "apiKey", "heartbeatTimeoutMs", "concurrency"];
  checkFields("temporal()", options, fields);
  const { address = "127.0.0.1:7233", namespace = "default", taskQueue = "countersign", tls, apiKey } = options;
  const { heartbeatTimeoutMs = 30_000, concurrency = 100 } = options;
  checkLimits("temporal()", { heartbeatTimeoutMs, concurrency }, fields);
  const server = { address, tls, apiKey };
  let session: { connection: Connection; client: Client } | undefined;
  let stopWorker: (() => Promise<void>) | undefined;

  async function startWorker(host: EngineHost): Promise<() => Promise<void>> {
    const { NativeConnection, Worker } = load("worker");
    const bundle = await workflowBundle();
    const connection = await NativeConnection.connect(server);
    const worker = await Worker.create({
      connection,
      namespace,
      taskQueue,
      workflowBundle: bundle,
      activities: { countersignAdvance: (runId: string) => advance(host, runId, heartbeatTimeoutMs) },
      maxConcurrentActivityTaskExecutions: concurrency,
      // Histories are a few events long. Uncached, a waiting run takes no memory and is tied to no worker.
      maxCachedWorkflows: 0,
    }).catch(async (error) => {
      await connection.close();
      throw error;
    });
    const running = worker.run().catch((error) => host.report(error));
    return async () => {
      if (worker.getState() === "RUNNING") worker.shutdown();
      await running;
      await connection.close();
    };
  }

  async function close(): Promise<void> {
    const [stop, connection] = [stopWorker, session?.connection];
    stopWorker = session = undefined;
    await Promise.all([stop?.(), connection?.close()]);
  }

  return {
    async start(host, { background }): Promise<void> {
      if (session) throw new DefinitionError("This temporal() engine is in use. Make one for each runtime.");
      const { Connection, Client } = load("client");
      const connection = await Connection.connect(server).catch((cause) => {
        throw new Error(`Cannot reach Temporal at ${address}: ${(cause as Error).message}`, { cause });
      });
      session = { connection, client: new Client({ connection, namespace }) };
      try {
        if (background) stopWorker = await startWorker(host);
      } catch (error) {
        await close();
        throw error;
      }
    },
    async wake(runId): Promise<void> {
      if (!session) throw new Error("The Temporal engine is not running.");
      const { connection, client } = session;
      const start = {
        workflowId: runId,
        taskQueue,
        args: [runId, heartbeatTimeoutMs],
        workflowTaskTimeout: "5 s",
        signal: "wake",
        signalArgs: [],
      };
      await connection.withDeadline(Date.now() + wakeTimeoutMs, () =>
        client.workflow.signalWithStart("countersignRun", start),
      );
    },
    close,
  };
}

async function advance(host: EngineHost, runId: string, heartbeatTimeoutMs: number): Promise<Progress> {
  const activity = load("activity").Context.current();
  const heartbeat = setInterval(() => activity.heartbeat(), heartbeatTimeoutMs / 4);
  try {
    return await host.advance(runId, activity.cancellationSignal);
  } catch (error) {
    if (!activity.cancellationSignal.aborted) host.report(error);
    // Temporal stores what an activity throws, and a driver's error can quote an address or a password.
    throw Object.assign(new Error("The run could not advance. The worker's error listeners have the cause."), {
      stack: "",
    });
  } finally {
    clearInterval(heartbeat);
  }
}
