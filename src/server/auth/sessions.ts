import { parse, serialize } from "hono/utils/cookie";
import type { Kernel } from "../../core/kernel.ts";
import { nameOf, sha256 } from "../../core/model/digest.ts";
import type { Site } from "../http/site.ts";
import { isIssuedId, issuerOf } from "./issuers.ts";
import type { AuthRules } from "./settings.ts";
import { issueTicket, readTicket, spendTicket, type Ticket } from "./tickets.ts";

export interface OpenSession extends Ticket {
  csrfToken: string;
}

/** Only a page that can read this server's replies learns it, and the cookie can't be worked out from it. */
function csrfTokenOf(token: string): string {
  return sha256(`csrf\n${token}`);
}

/** Console sign-ins, each a cookie that names a ticket in the store. */
export class Sessions {
  readonly #kernel: Kernel;
  readonly #site: Site;
  readonly #rules: AuthRules;

  constructor(kernel: Kernel, site: Site, rules: AuthRules) {
    this.#kernel = kernel;
    this.#site = site;
    this.#rules = rules;
  }

  /** Browsers share cookies between the ports of a host, so each address has its own names. */
  #cookieName(request: Request, purpose: string): string {
    const url = this.#site.urlFor(request);
    return `${url.startsWith("https:") ? "__Secure-" : ""}countersign-${purpose}-${nameOf(url).slice(0, 8)}`;
  }

  readCookie(request: Request, purpose: string): string | undefined {
    const cookies = request.headers.get("cookie");
    if (!cookies) return undefined;
    const name = this.#cookieName(request, purpose);
    return parse(cookies, name)[name];
  }

  /** A Set-Cookie value. Lax, since a link in a notification must open the console signed in. */
  cookie(request: Request, purpose: string, value: string, lifeMs: number): string {
    const { protocol, pathname } = new URL(this.#site.urlFor(request));
    return serialize(this.#cookieName(request, purpose), value, {
      path: pathname,
      httpOnly: true,
      sameSite: "Lax",
      secure: protocol === "https:",
      maxAge: Math.ceil(lifeMs / 1000),
    });
  }

  async read(request: Request): Promise<OpenSession | undefined> {
    const token = this.readCookie(request, "session");
    if (!token) return undefined;
    const ticket = await readTicket(this.#kernel.store, "session", token, this.#kernel.clock.now());
    if (!ticket) return undefined;
    if (this.#isVouchedFor(ticket)) return { ...ticket, csrfToken: csrfTokenOf(token) };
    await this.end(request);
    return undefined;
  }

  #isVouchedFor({ principal, issuer }: Ticket): boolean {
    if (issuer) return this.#rules.issuers.some((each) => each.issuer === issuer && each.signIn);
    // A session from version 0.1.0 knows its person by `sub` alone, and so could approve their own calls.
    return !isIssuedId(principal) || (issuer === null && issuerOf(this.#rules, principal) !== undefined);
  }

  /** Ends any session that the request had. */
  async open(request: Request, who: Omit<Ticket, "expiresAt">): Promise<{ cookie: string; csrfToken: string }> {
    await this.end(request);
    const expiresAt = this.#kernel.clock.now() + this.#rules.sessionMs;
    const token = await issueTicket(this.#kernel.store, "session", { issuer: null, ...who, expiresAt });
    return { cookie: this.cookie(request, "session", token, this.#rules.sessionMs), csrfToken: csrfTokenOf(token) };
  }

  /** Resolves to the Set-Cookie value that removes it from the browser. */
  async end(request: Request): Promise<string> {
    const token = this.readCookie(request, "session");
    if (token) await spendTicket(this.#kernel.store, "session", token, this.#kernel.clock.now());
    return this.cookie(request, "session", "", 0);
  }
}
