/** Each guard as the file under src/core, its text there, what replaces that, and what the checker must then find. */
export const guards = {
  "a repeat joins the earlier call": ["rules/claims.ts", "return names.map(", "return [].map(", "doubled"],
  "a lost race changes nothing": [
    "ledger/ledger.ts",
    "if (!(await this.write(writes))) return undefined;",
    "if (!(await this.write(writes)) && calls[0].state !== 'running') return undefined;",
    "doubled",
  ],
  "a lapsed lease is noticed": [
    "pipeline/advance.ts",
    "const isLapsed = call",
    "const isLapsed = false && call",
    "stuck",
  ],
  "a lapsed lease means unknown": [
    "pipeline/advance.ts",
    'if (call.effect !== "read") return',
    "if (false) return",
    "doubled",
  ],
  "a timeout or a throw means unknown": [
    "pipeline/settle.ts",
    "if (tool.isChange) return",
    "if (false) return",
    "doubled",
  ],
  "unsure is not absent": [
    "pipeline/reconcile.ts",
    "if (!error && (answer",
    'if (call.tool === "can_be_asked" && answer.status === "unsure") answer = { status: "absent" }; if (!error && (answer',
    "doubled",
  ],
  "a resend stays within the key's window": ["pipeline/doubt.ts", "first.startedAt + windowMs", "Infinity", "doubled"],
  "a refusal speaks only for its own attempt": [
    "pipeline/settle.ts",
    "&& othersMayHaveLanded",
    "&& false",
    "misreported",
  ],
  "changes to one resource take turns": ["rules/queue.ts", "behind: ahead.at(-1)", "behind: undefined", "overlapped"],
  "the stored call is what was signed": [
    "rules/approvals/credential.ts",
    "digestFor(call, approval) === approval.digest &&",
    "",
    "unapproved",
  ],
  "the target is what was shown": ["rules/approvals/recheck.ts", "if (!call.approval ||", "if (true ||", "unapproved"],
  "the approver still has the right": [
    "rules/approvals/recheck.ts",
    "if (approval && (await",
    "if (false && (await",
    "unapproved",
  ],
  "an approval expires": [
    "rules/approvals/recheck.ts",
    "now >= approval.expiresAt",
    "now >= approval.expiresAt + 1000",
    "unapproved",
  ],
};
