import { say } from "../../core/model/text/phrase.ts";
import type { Visitor } from "../auth/visitors.ts";
import { HttpProblem } from "./problem.ts";
import type { Exchange } from "./service.ts";

/** Who may use a route. */
export type Access = "user" | "operator" | "administrator" | "monitor";

export function requirePerson(visitor: Visitor): void {
  if (visitor.caller.canApprove) return;
  throw new HttpProblem("FORBIDDEN", say("needs_person"));
}

/** An agent that uses up its allowance must not lock its owner out, nor one user of a shared front end the others. */
export function allowanceOf({ caller }: Visitor): string {
  return JSON.stringify([caller.canApprove, caller.principal, caller.onBehalfOf]);
}

/** Authenticates a request, counts it against its sender, and checks that they may use the route. */
export async function admit(exchange: Exchange, access: Access = "user"): Promise<Visitor> {
  const { service, request, address } = exchange;
  const visitor = await service.visitors.identify(request, address).catch(async (error) => {
    if (error instanceof HttpProblem && error.details.code === "UNAUTHENTICATED")
      await service.quotas.signIn(address ?? "");
    throw error;
  });
  const { principal, onBehalfOf, client } = visitor.caller;
  Object.assign(exchange, { principal, onBehalfOf, client });
  await service.quotas.request(allowanceOf(visitor));
  const role = service.kernel.operatorRole;
  if (access === "operator" && !visitor.operates) throw new HttpProblem("FORBIDDEN", say("needs_role", { role }));
  if (access === "administrator" && !visitor.administers) {
    throw new HttpProblem("FORBIDDEN", say("needs_home_role", { role }));
  }
  if (access === "monitor" && !visitor.monitors) {
    throw new HttpProblem(
      "FORBIDDEN",
      `This needs the "monitor" role or the "${role}" role, in homeTenant or in no tenant.`,
    );
  }
  return visitor;
}

/** The same request, once its body is known to be within the limit. */
export async function bounded({ request, service }: Exchange): Promise<Request> {
  const { bodyBytes } = service.limits;
  const tooLarge = (): HttpProblem => new HttpProblem("TOO_LARGE", say("body_too_large", { count: bodyBytes }));
  const declared = request.headers.get("content-length");
  if (declared !== null && !request.headers.has("transfer-encoding")) {
    if (Number(declared) > bodyBytes) throw tooLarge();
    return request;
  }
  if (!request.body) return request;
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling the body would reset the connection before the sender could read why.
  for await (const chunk of request.body.values({ preventCancel: true })) {
    size += chunk.length;
    if (size > bodyBytes) throw tooLarge();
    chunks.push(chunk);
  }
  const { url, method, headers, signal } = request;
  return new Request(url, { method, headers, signal, body: Buffer.concat(chunks) });
}
