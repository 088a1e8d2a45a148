import { createRequire } from "node:module";
import { dirname, extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { DefinitionError } from "../../core/model/errors.ts";
import { checkPeer } from "../../core/model/peers.ts";

// Temporal's packages are optional peers, so the parts in use are typed here.

export interface Connection {
  withDeadline<Result>(deadline: number, work: () => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}

export interface Client {
  workflow: { signalWithStart(type: string, options: object): Promise<unknown> };
}

export interface TemporalWorker {
  run(): Promise<void>;
  shutdown(): void;
  getState(): string;
}

interface Packages {
  client: { Connection: { connect(options: object): Promise<Connection> }; Client: new (options: object) => Client };
  worker: {
    NativeConnection: { connect(options: object): Promise<Connection> };
    Worker: { create(options: object): Promise<TemporalWorker> };
    DefaultLogger: new (level: string) => object;
    bundleWorkflowCode(options: object): Promise<object>;
  };
  activity: { Context: { current(): { heartbeat(): void; cancellationSignal: AbortSignal } } };
}

const require = createRequire(import.meta.url);
const thisFile = fileURLToPath(import.meta.url);

/** Installed from a folder, this package is a link, and its peers are beside the application instead. */
function locate(name: string): string {
  try {
    return require.resolve(`@temporalio/${name}`, { paths: [dirname(thisFile), process.cwd()] });
  } catch (cause) {
    const names = ["client", "worker", "workflow", "activity"].map((each) => `@temporalio/${each}`).join(" ");
    throw new DefinitionError(`countersign/temporal needs Temporal's packages: npm install ${names}`, { cause });
  }
}

export function load<Name extends keyof Packages>(name: Name): Packages[Name] {
  const entry = locate(name);
  checkPeer("countersign/temporal", `@temporalio/${name}`, entry);
  return require(entry);
}

let bundle: Promise<object> | undefined;

/** workflow.ts, compiled for Temporal's sandbox. That takes seconds, so it is done once in a process. */
export function workflowBundle(): Promise<object> {
  const { bundleWorkflowCode, DefaultLogger } = load("worker");
  const peers = join(locate("workflow"), "../../../..");
  bundle ??= bundleWorkflowCode({
    workflowsPath: join(dirname(thisFile), `workflow${extname(thisFile)}`),
    logger: new DefaultLogger("WARN"),
    webpackConfigHook: (config: { resolve?: object }) => ({
      ...config,
      resolve: { ...config.resolve, modules: ["node_modules", peers] },
    }),
  });
  return bundle;
}
