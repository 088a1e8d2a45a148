import { isLoopback } from "./loopback.ts";
import { HttpProblem } from "./problem.ts";
import type { HandlerRules } from "./settings.ts";

const consolePolicy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data:",
  "font-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'self'",
  "frame-ancestors 'none'",
].join("; ");

const protections = Object.entries({
  "content-security-policy": consolePolicy,
  "x-frame-options": "DENY",
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cross-origin-opener-policy": "same-origin",
});

export function isSafeMethod(request: Request): boolean {
  return request.method === "GET" || request.method === "HEAD";
}

/** Where the handler is served, and which hosts and pages may reach it. */
export class Site {
  /** Empty, or with a leading slash and no final one. */
  readonly basePath: string;
  readonly publicUrl: string | undefined;
  /** Whether the settings name a host that is not loopback. */
  readonly exposed: boolean;
  readonly #hosts: Set<string>;
  readonly #anyHost: boolean;
  readonly #proxies: number;
  readonly #publicOrigin: string | undefined;
  readonly #otherOrigins: Set<string>;

  /** With `hostDecides`, the host's own server and login are in front, and any name goes unless some are listed. */
  constructor(rules: HandlerRules, basePath: string, hostDecides: boolean) {
    const address = rules.publicUrl === undefined ? undefined : new URL(rules.publicUrl);
    this.basePath = `/${basePath}`.replace(/\/+/g, "/").replace(/\/$/, "");
    this.publicUrl = address && address.origin + address.pathname.replace(/\/+$/, "");
    this.#publicOrigin = address?.origin;
    this.#proxies = rules.proxies;
    this.#hosts = new Set(rules.allowedHosts.map((host) => host.toLowerCase().replace(/:\d+$/, "")));
    if (address) this.#hosts.add(address.hostname);
    this.#anyHost = hostDecides && this.#hosts.size === 0;
    this.#otherOrigins = new Set(rules.allowedOrigins.map((origin) => new URL(origin).origin));
    this.exposed = [...this.#hosts].some((host) => !isLoopback(host));
  }

  /** The console's address as this request's sender knows it, with no final slash. */
  urlFor(request: Request): string {
    return this.publicUrl ?? new URL(request.url).origin + this.basePath;
  }

  /** The address that the outermost trusted proxy saw. What comes before it is the sender's own word. */
  clientOf(request: Request): string | undefined {
    if (this.#proxies === 0) return undefined;
    return request.headers.get("x-forwarded-for")?.split(",").at(-this.#proxies)?.trim();
  }

  /** Stops a page elsewhere, or one whose name was pointed at this machine, from using the visitor's access. */
  check(request: Request, url: URL): void {
    const host = request.headers.get("host")?.toLowerCase() ?? url.host;
    const hostname = host.replace(/:\d+$/, "");
    if (!this.#anyHost && !isLoopback(hostname) && !this.#hosts.has(hostname)) {
      throw new HttpProblem("FORBIDDEN", "This server does not answer to that Host. Set publicUrl or allowedHosts.");
    }
    const origin = request.headers.get("origin");
    const sentFrom = request.headers.get("sec-fetch-site") ?? "";
    const isOwn =
      origin === null
        ? isSafeMethod(request) || !["cross-site", "same-site"].includes(sentFrom)
        : [`http://${host}`, `https://${host}`, this.#publicOrigin].includes(origin);
    if (isOwn) return;
    if (origin === null || !this.#otherOrigins.has(origin))
      throw new HttpProblem("FORBIDDEN", "Pages from that Origin may not call this server. Set allowedOrigins.");
    // A POST with no body needs no preflight, and the host's own login has no CSRF token of ours.
    if (request.headers.has("cookie") && sentFrom !== "same-origin") {
      throw new HttpProblem(
        "FORBIDDEN",
        "Pages from another Origin may send a bearer token, but no cookie. If this is the console, set publicUrl.",
      );
    }
  }

  /** Other origins are never allowed to send cookies. */
  protect(request: Request, headers: Headers): void {
    // A file's own policy is stricter than the console's.
    const isSandboxed = headers.get("content-security-policy")?.startsWith("sandbox;");
    for (const [name, value] of protections) {
      if (!(isSandboxed && name === "content-security-policy")) headers.set(name, value);
    }
    if (!headers.has("cache-control")) headers.set("cache-control", "no-store");
    const origin = request.headers.get("origin");
    if (origin === null || !this.#otherOrigins.has(origin)) return;
    headers.append("vary", "origin");
    headers.set("access-control-allow-origin", origin);
    headers.set("access-control-expose-headers", "*");
    headers.set("access-control-allow-methods", "GET, POST, DELETE");
    headers.set("access-control-allow-headers", request.headers.get("access-control-request-headers") ?? "");
  }
}
