import type { Awaitable } from "../../core/model/json.ts";

/** Who sent a request, and what their credential allows. */
export interface Caller {
  /** The id to give `runtime.as`. */
  principal: string;
  /** True only for a person's own sign-in. A credential that an agent holds can propose, but can decide nothing. */
  canApprove: boolean;
  /** The signed-in principal acts for this one. */
  onBehalfOf?: string;
  /** When the person last proved who they are, in epoch milliseconds. */
  signedInAt?: number;
  /** The API key's name, or the token's `azp` or `client_id`. */
  client?: string;
  /** The tools whose accepted calls it may complete, in its principal's tenant. */
  completes?: readonly string[];
}

/** The host's own login. It must not read the body. Nothing means that nobody is signed in. */
export type Authenticate = (request: Request) => Awaitable<Caller | null | undefined>;
