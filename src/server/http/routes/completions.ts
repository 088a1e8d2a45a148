import { z } from "zod";
import { errorCodes, refuse } from "../../../core/model/errors.ts";
import { requirePerson } from "../admission.ts";
import { accepted, HttpProblem } from "../problem.ts";
import * as replies from "../replies.ts";
import { label, type Route, route } from "../route.ts";

const job = { tool: label, reference: z.union([z.string().min(1).max(1000), z.int()]) };
const refusal = z.strictObject({ code: z.enum(errorCodes), message: z.string() });

export const completionRoute: Route = route(
  {
    name: "completeCall",
    method: "POST",
    path: "/api/completions",
    summary: "End a call that its target accepted, with an output or with a refusal that says that nothing happened.",
    body: z
      .strictObject({ ...job, output: z.unknown().optional(), refusal: refusal.optional() })
      .refine((body) => "output" in body !== "refusal" in body, "Give either output or refusal."),
    reply: replies.completed,
  },
  async ({ visitor, body: { tool, reference, output, refusal: refused }, service }) => {
    const name = service.kernel.tools.get(tool)?.definition.name ?? tool;
    if (!visitor.caller.completes?.includes(name)) {
      if (!visitor.operates) {
        throw new HttpProblem("FORBIDDEN", `This needs an operator, or a key whose "completes" names this tool.`);
      }
      requirePerson(visitor);
    }
    const completion = refused ? { refusal: refuse(refused.code, refused.message) } : { output };
    const completer = { tenant: visitor.principal.tenant ?? "", by: visitor.person.name };
    return accepted(await service.options.runtime.complete(name, reference, completion, completer));
  },
);
