import type { Kernel } from "../../core/kernel.ts";
import type { ProviderSignIn } from "../auth/provider-sign-in.ts";
import type { Sessions } from "../auth/sessions.ts";
import type { Visitors } from "../auth/visitors.ts";
import type { ChangeFeed } from "./change-feed.ts";
import type { Metrics } from "./metrics.ts";
import type { HandlerOptions, Log } from "./options.ts";
import type { Quotas } from "./quotas.ts";
import type { HandlerRules } from "./settings.ts";
import type { Site } from "./site.ts";

/** The parts of one handler, which its routes share. */
export interface Service {
  options: HandlerOptions;
  limits: HandlerRules["limits"];
  kernel: Kernel;
  site: Site;
  sessions: Sessions;
  visitors: Visitors;
  providers: ProviderSignIn[];
  quotas: Quotas;
  feed: ChangeFeed;
  metrics: Metrics;
  log: Log;
  /** Aborts when the handler begins to close. */
  draining: AbortSignal;
}

/** One request on its way through the handler. */
export interface Exchange {
  service: Service;
  request: Request;
  url: URL;
  /** Without the base path. */
  path: string;
  address: string | undefined;
  /** For the log and the metrics, once they are known. `route` is a pattern, never the sender's text. */
  route: string;
  principal?: string;
  onBehalfOf?: string;
  client?: string;
}
