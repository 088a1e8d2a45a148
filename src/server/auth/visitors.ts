import type { Kernel, SignedInPerson } from "../../core/kernel.ts";
import { sha256 } from "../../core/model/digest.ts";
import { ownerOf, type Principal } from "../../core/model/principal.ts";
import { say } from "../../core/model/text/phrase.ts";
import type { Actor } from "../../runtime/contract.ts";
import { identityOf } from "../../runtime/internals.ts";
import { isLoopback } from "../http/loopback.ts";
import type { HandlerOptions } from "../http/options.ts";
import { HttpProblem } from "../http/problem.ts";
import { isSafeMethod } from "../http/site.ts";
import { mayNotActFor, namedUser } from "./acting-for.ts";
import { keyChecker } from "./api-keys.ts";
import { tokenChecker } from "./bearer-tokens.ts";
import type { Caller } from "./caller.ts";
import { StaleClaimsError } from "./directory.ts";
import { currentId } from "./persons.ts";
import type { Sessions } from "./sessions.ts";
import type { ApiKey } from "./settings.ts";

interface Credential {
  caller: Caller;
  anonymous?: true;
  actsFor?: ApiKey["actsFor"];
  /** Present when the credential is a console session. */
  csrfToken?: string;
}

/** A caller, with their rights as they stand now. */
export interface Visitor extends Credential {
  /** What `kernel.access` takes. */
  person: SignedInPerson;
  /** Whom calls run as and belong to. */
  principal: Principal;
  actor: Actor;
  /** Whether a call or run is theirs. */
  owns(view: { principal: string; tenant?: string }): boolean;
  /** Holds the operator role, and so sees the tenant's calls. */
  operates: boolean;
  /** Operates the home tenant, and so sees what belongs to the whole server. */
  administers: boolean;
  /** Administers, or holds the "monitor" role in the home tenant, and so reads metrics. */
  monitors: boolean;
}

function lookupFailed(error: Error): never {
  if ((error.cause ?? error) instanceof StaleClaimsError) {
    throw new HttpProblem("UNAUTHENTICATED", "Your sign-in is too old to vouch for your roles. Sign in again.");
  }
  throw new HttpProblem("UNAVAILABLE", say("roles_unavailable"), { cause: error });
}

/** Finds out who sent a request. */
export class Visitors {
  readonly #options: HandlerOptions;
  readonly #kernel: Kernel;
  readonly #sessions: Sessions;
  readonly #checkKey: ReturnType<typeof keyChecker> | undefined;
  readonly #checkToken: ReturnType<typeof tokenChecker> | undefined;

  constructor(options: HandlerOptions, kernel: Kernel, sessions: Sessions) {
    this.#options = options;
    this.#kernel = kernel;
    this.#sessions = sessions;
    const now = (): number => kernel.clock.now();
    this.#checkKey = options.directory && keyChecker(options.directory, now);
    this.#checkToken = options.directory && tokenChecker(options.directory, now);
  }

  /** Throws `UNAUTHENTICATED` unless the request comes from a principal who exists now. */
  async identify(request: Request, address: string | undefined): Promise<Visitor> {
    const credential = await this.#credential(request, address);
    const { caller, actsFor } = credential;
    const rules = this.#options.directory?.rules;
    // The host's own login may read the same header itself.
    const named = caller.onBehalfOf ?? (rules && namedUser(request, rules, actsFor));
    const principal = await currentId(this.#kernel.store, caller.principal);
    const user = named && (await currentId(this.#kernel.store, named));
    return this.admit({
      ...credential,
      caller: { ...caller, principal, onBehalfOf: user === principal ? undefined : user },
    });
  }

  async admit(credential: Credential): Promise<Visitor> {
    const { principal: id, onBehalfOf, signedInAt, client } = credential.caller;
    const actor = this.#options.runtime.as(id, { onBehalfOf, signedInAt, client });
    const { access } = this.#kernel;
    const person = await access.personOf(identityOf(actor)).catch(lookupFailed);
    if (!person) {
      if (onBehalfOf !== undefined && (await this.#kernel.principal(id).catch(lookupFailed))) throw mayNotActFor();
      throw new HttpProblem("UNAUTHENTICATED", "The credential is for a principal who does not exist.");
    }
    const { principal } = person;
    const isHome = !principal.tenant || principal.tenant === this.#options.homeTenant;
    const operates = access.hasOperatorRole(person);
    const administers = isHome && operates;
    const monitors =
      administers || (isHome && person.delegate === undefined && (principal.roles?.includes("monitor") ?? false));
    const owns: Visitor["owns"] = (view) =>
      access.owns(person, { owner: ownerOf({ id: view.principal, tenant: view.tenant }) });
    return { ...credential, person, principal, actor, owns, operates, administers, monitors };
  }

  async #credential(request: Request, address: string | undefined): Promise<Credential> {
    const authorization = request.headers.get("authorization");
    const token = authorization?.match(/^Bearer +(\S+)$/i)?.[1];
    const key = token && (await this.#checkKey?.(token));
    if (key) {
      return {
        caller: { principal: key.principal, canApprove: key.canApprove, client: key.name, completes: key.completes },
        actsFor: key.actsFor,
      };
    }
    const bearer = token && (await this.#checkToken?.(token));
    if (bearer) return { caller: bearer };

    const session = token ? undefined : await this.#sessions.read(request);
    if (session) {
      const { principal, signedInAt, csrfToken } = session;
      if (!isSafeMethod(request) && sha256(request.headers.get("x-csrf-token") ?? "") !== sha256(csrfToken)) {
        throw new HttpProblem("FORBIDDEN", say("stale_page"));
      }
      return { caller: { principal, signedInAt, canApprove: true }, csrfToken };
    }

    const hosts = await this.#options.authenticate?.(request);
    if (hosts) {
      if (typeof hosts.principal !== "string")
        throw new TypeError("authenticate() must give { principal, canApprove }.");
      return { caller: { ...hosts, canApprove: hosts.canApprove === true } };
    }
    if (authorization !== null)
      throw new HttpProblem("UNAUTHENTICATED", "The API key or token is unknown or has expired.");

    const { anonymous } = this.#options;
    // A proxy on this machine would make a stranger look local.
    const relayed = request.headers.has("x-forwarded-for") || request.headers.has("forwarded");
    if (anonymous !== undefined && !relayed && (address === undefined || isLoopback(address))) {
      return { caller: { principal: anonymous, canApprove: false }, anonymous: true };
    }
    throw new HttpProblem("UNAUTHENTICATED", "Sign in, or send an Authorization: Bearer header.");
  }
}
