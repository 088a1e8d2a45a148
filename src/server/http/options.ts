import type { Awaitable } from "../../core/model/json.ts";
import type { Runtime } from "../../runtime/contract.ts";
import type { Authenticate, Caller } from "../auth/caller.ts";
import type { Directory } from "../auth/directory.ts";
import type { Connections } from "../connections/connections.ts";
import type { HandlerSettings } from "./settings.ts";

/** The part of a pino logger that the server uses. */
export interface Log {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

export interface HandlerOptions extends HandlerSettings {
  runtime: Runtime;
  /** The path that the handler is mounted at, as it appears in the URLs of the requests that it gets. */
  basePath?: string;
  /** The host's own login, asked when a request has no credential that the directory knows. */
  authenticate?: Authenticate;
  /** API keys, bearer tokens and sign-in by OpenID Connect. Give its `principal` to `createRuntime` too. */
  directory?: Directory;
  /** Requests with no credential act as this principal, and can't approve. It works on loopback only. */
  anonymous?: string;
  /** Serves `/mcp`, behind the same checks. The body is unread, and within the limit. */
  mcp?: (request: Request, caller: Caller) => Awaitable<Response>;
  /** Serves `/api/extra/*`, behind the same checks. `path` is what follows, such as "/mailbox". Nothing means 404. */
  extra?: (request: Request, caller: Caller, path: string) => Awaitable<Response | undefined>;
  /** @internal Users' own accounts at a config's sources. */
  connections?: Connections;
  /** For demonstrations: any of these principals, once signed in, may become any other. It works on loopback only. */
  switchBetween?: readonly string[];
  /** `false` serves no console. `folder` holds another build of it. */
  console?: false | { folder: string };
  /** A further condition for `/readyz`. */
  ready?: () => Awaitable<boolean>;
  /** Default: none. `jsonLog()` writes to standard error. */
  log?: Log;
}

export interface Handler {
  /** `connection.address` is the client's, for the limit on failed sign-ins. */
  fetch(request: Request, connection?: { address?: string }): Promise<Response>;
  /** Signs one browser in, once, within 15 minutes. `url` defaults to `publicUrl`; `next` is a console route. */
  signInLink(principalId: string, options?: { url?: string; next?: string }): Promise<string>;
  /** Fails readiness, refuses new work, ends event streams, and resolves when requests in progress are answered. */
  close(): Promise<void>;
}

export interface Listener {
  /** `publicUrl`, or else the bound address, with the base path and no final slash. */
  readonly url: string;
  readonly port: number;
  signInLink(principalId: string, options?: { next?: string }): Promise<string>;
  /** Drains the handler, for at most `drainMs`, and closes the port. Close the runtime afterwards. */
  close(): Promise<void>;
}
