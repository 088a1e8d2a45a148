import { departureLifeMs, ProviderSignIn } from "../../auth/provider-sign-in.ts";
import { spendTicket } from "../../auth/tickets.ts";
import { causeOf } from "../log.ts";
import { found } from "../problem.ts";
import type { BrowserPage } from "../route.ts";
import type { Exchange } from "../service.ts";

/** Where to send the browser: a route of the console, or the provider's address. */
type Onward = ({ next: string } | { url: string }) & { cookies?: string[] };

function nextOf({ url }: Exchange): string {
  return (url.searchParams.get("next") ?? "").replace(/^#/, "").slice(0, 512);
}

async function link(exchange: Exchange): Promise<Onward> {
  const { service, request, url } = exchange;
  const now = service.kernel.clock.now();
  const ticket = await spendTicket(service.kernel.store, "sign-in-link", url.searchParams.get("token") ?? "", now);
  const next = nextOf(exchange);
  const failed = (error: string): Onward => ({
    next: `/sign-in?${new URLSearchParams({ error, ...(next && { next }) })}`,
  });
  if (!ticket) return failed("link");
  exchange.principal = ticket.principal;
  // The command that makes a link has no directory, so a mistyped id shows only now.
  // A lookup that fails must not waste the link: each request of the session asks again.
  const mayExist = await service.kernel.principal(ticket.principal).then(Boolean, () => true);
  if (!mayExist) return failed("person");
  const { cookie } = await service.sessions.open(request, { principal: ticket.principal, signedInAt: now });
  return { next, cookies: [cookie] };
}

async function login(exchange: Exchange): Promise<Onward> {
  const { service, request, url } = exchange;
  const provider = found(service.providers[Number(url.searchParams.get("provider"))], "provider");
  const callbackUrl = `${service.site.urlFor(request)}/auth/callback`;
  const departure = await provider.depart(callbackUrl, nextOf(exchange), url.searchParams.has("fresh"));
  return {
    url: departure.url,
    cookies: [service.sessions.cookie(request, "sign-in", departure.sealed, departureLifeMs)],
  };
}

async function callback(exchange: Exchange): Promise<Onward> {
  const { service, request, url } = exchange;
  const { sessions, site, providers } = service;
  const answer = new URL(`${site.urlFor(request)}/auth/callback${url.search}`);
  const { who, next } = await ProviderSignIn.arrive(providers, answer, sessions.readCookie(request, "sign-in"));
  exchange.principal = who.principal;
  await service.visitors.admit({ caller: { ...who, canApprove: true } });
  const { cookie } = await sessions.open(request, who);
  return { next, cookies: [cookie, sessions.cookie(request, "sign-in", "", 0)] };
}

async function redirect(exchange: Exchange, page: typeof link, failure: string): Promise<Response> {
  const { service, request, path, address } = exchange;
  await service.quotas.signIn(address ?? "");
  const onward = await page(exchange).catch((error): Onward => {
    service.log.warn({ route: path, cause: causeOf(error) }, "a sign-in failed");
    return { next: `/sign-in?error=${failure}` };
  });
  const target = new URL("url" in onward ? onward.url : `${service.site.urlFor(request)}/`);
  // As a fragment, `next` can't lead to another site.
  if ("next" in onward) target.hash = onward.next;
  const headers = new Headers({ location: target.href });
  for (const cookie of onward.cookies ?? []) headers.append("set-cookie", cookie);
  return new Response(null, { status: 303, headers });
}

/** The addresses that a browser passes through to sign in. Each ends in a redirect. */
export const signInPages: [string, BrowserPage][] = [
  ["/auth/link", (exchange) => redirect(exchange, link, "link")],
  ["/auth/login", (exchange) => redirect(exchange, login, "provider")],
  ["/auth/callback", (exchange) => redirect(exchange, callback, "provider")],
];
