import { describeRequirement, type Requirement } from "../approval-rule.ts";
import type { Issue } from "../errors.ts";
import type { Localized } from "./language.ts";
import type { Reader, Told } from "./reader.ts";

/** An issue, with what the tool calls its field. */
export interface Fault extends Issue {
  label?: Localized;
}

function listOf(faults: readonly Fault[]): string {
  return faults.map(({ path, message }) => (path ? `${path}: ${message}` : message)).join("; ");
}

function signersOf({ role, people, ...rest }: Requirement, read: Reader): string {
  return describeRequirement({ ...rest, role: role && read.role(role), people: people?.map(read.person) });
}

function keyName(isCallers: boolean): string {
  return isCallers ? "This idempotency key" : "This operation's business key";
}

function codeChanged(difference: string): string {
  return `The workflow's code no longer fits this run: ${difference}. Branch on \`version\` for runs in flight, and keep times and random values in step.value.`;
}

/** Why a call or a decision was refused, or how a call ended. */
export const refusals = {
  // Deciding
  no_such_call: "There is no such call or approval, or it is not yours to see.",
  approval_expired: "This approval has expired.",
  was_replaced: "This call was replaced by an edit.",
  was_cancelled: "This call was cancelled.",
  already_decided: "This approval has already been decided.",
  awaits_no_approval: "This call awaits no approval.",
  stale_digest: "The digest is not that of this approval. Look at it again.",
  not_your_turn: "It is not your turn to decide this call.",
  not_an_approver: ({ requirements }: { requirements: Requirement[] }, read: Reader) =>
    `This call must be decided by ${requirements.map((each) => signersOf(each, read)).join(" and ")}. Each must be signed in as themselves, and its requester or an editor cannot sign for a role.`,
  awaits_another: "This approval does not await your signature; it awaits someone else's.",
  needs_recent_sign_in: "This approval needs a recent sign-in. Sign in again, then approve.",
  held_call_altered: "The stored call is not the one that was held, or it was signed with another secret.",
  blank_reason: "The reason is blank. Write one, or leave it out.",
  rejected: ({ reason }: { reason?: string }) => `A person rejected this call${reason ? `: ${reason}` : "."}`,
  cancelled: ({ reason }: { reason?: string }) => `The call was cancelled${reason ? `: ${reason}` : "."}`,
  not_yours_to_cancel: "Only the requester or an operator can cancel a call. An approver rejects it.",
  too_late_to_cancel: "The call has been sent or has ended, so it cannot be cancelled.",
  decision_unrecorded:
    "The store is unavailable, and the decision may not have been recorded. Making it again is safe.",

  // Editing
  empty_edit: "The edit changes nothing. Approve or reject the call as it is.",
  edit_lacks_arguments: "An edit must give the new arguments.",
  replaced: "A person replaced this call with an edited one.",
  changed_during_edit: "The call changed while it was being edited.",
  edit_repeats: "With this edit, the call would repeat another. Reject it instead.",
  edit_blocked: "Another change to that record is unresolved.",
  edit_holds_hidden: "The edit holds [redacted], which stands for a hidden value. Type the value again.",

  // Undoing and settling
  not_undoable: ({ state }: { state: string }) => `Only a succeeded change can be undone, and this is ${state}.`,
  no_undo: ({ tool }: { tool: string }, read: Reader) => `"${read.tool(tool)}" has no undo.`,
  undo_tool_missing: ({ tool }: { tool: string }, read: Reader) =>
    `The undo of "${read.tool(tool)}" must return { name, arguments }, with the name of a tool that this runtime has.`,
  undo_needs_result: ({ why }: { why: string }) => `The undo needs the result. ${why}`,
  undo_needs_fields: ({ fields, fault }: { fields: string[]; fault?: Told }, read: Reader) =>
    fault
      ? `Nothing was recorded. The undo can't use what was given for ${fields.join(", ")}. ${read.tell(fault)}`
      : `Nothing was recorded. To take it back, the result must give ${fields.join(", ")}.`,
  undo_not_kept: "The record of the compensating call is no longer kept.",
  arguments_erased: "The call's arguments were erased, so it cannot be undone.",
  undo_under_way: "The call's compensation is under way.",
  undo_done: "The call's compensation has succeeded.",
  not_unknown: ({ state }: { state: string }) => `The call is ${state}, not unknown.`,
  not_from_backup:
    "This call was proposed after this process started, and has not been sent. If it happened all the same, use `countersign calls resolve`.",
  never_sent_here:
    "Only an operator's word says that this call happened, so it can't be undone. Propose the opposite change.",
  found_absent: "An operator found that the call did not take effect.",
  workflow_did_it: "A workflow did this call's work. Resolve the workflow's own calls.",
  not_dismissable: "Only a failed compensation or a late result can be dismissed.",
  not_yours_to_resolve: "Only an operator can resolve a call.",
  unusable_result: ({ why }: { why: string }) => `Nothing was recorded, since this result can't be used. ${why}`,
  has_own_result: "The call has the target's own result. Leave the result out.",
  sent_again: "The call has been sent again meanwhile.",

  // Grants, cover and pauses
  no_such_grant: "There is no such grant, or it is not yours to revoke.",
  grant_revoked: "That grant has already been revoked.",
  grant_ended: "The grant under which this call was first sent has been revoked or has lapsed.",
  not_yours_to_remember: "Only its requester can have a call remembered.",
  not_rememberable:
    'This approval cannot be remembered: its tool lacks "remember" or cannot be undone, or it is not held for a reason that a grant lifts. Approve it without "remember".',
  not_under_folder: ({ path, folder }: { path: string; folder: string }) =>
    `remember: in this call, "${path}" is not a path under "${folder}".`,
  cover_in_person: "Cover must be arranged in person.",
  cover_needs_absent: 'An operator must say who is away, with "for".',
  cover_for_self: "Nobody can cover for themselves.",
  cover_for_another: "Only an operator can arrange cover for someone else.",
  cover_by_self: "You cannot make yourself someone's cover. Ask them, or another operator.",
  cover_strangers: "Both people must exist, in the same tenant.",
  cover_period: '"until" must be after "from", in the future, and at most a year ahead.',
  too_many_covers: ({ count }: { count: number }) =>
    `${count} covers are arranged for that person already. End one first.`,
  no_such_cover: "There is no such cover, or it is not yours to end.",
  cover_ended: "That cover has already ended.",
  not_yours_to_pause: "Only an operator can pause or resume.",
  too_many_pauses: ({ count }: { count: number }) =>
    `${count} pauses are in force already. Resume some, or make a wider one.`,
  unknown_source: ({ name, nearest }: { name: string; nearest: string }) =>
    `There is no source named ${JSON.stringify(name)}. Did you mean "${nearest}"?`,
  unknown_principal: ({ name, nearest }: { name: string; nearest?: string }) =>
    `Nobody whom you can pause has the id ${JSON.stringify(name)}, so nothing was paused.${nearest ? ` Did you mean "${nearest}"?` : ""}`,
  unknown_client: ({ name, nearest }: { name: string; nearest?: string }) =>
    `No API key or recent client that you can pause is named ${JSON.stringify(name)}, so nothing was paused.${nearest ? ` Did you mean "${nearest}"?` : ""}`,
  no_such_pause: "There is no such pause, or it is not yours to end.",
  pause_ended: "That pause has already ended.",
  paused: ({ tool, reason }: { tool: string; reason?: string }, read: Reader) =>
    `"${read.tool(tool)}" did not run, because an operator has paused it${reason ? `: ${reason}` : ""}.`,

  // Checks
  unknown_tool: ({ name, nearest }: { name: string; nearest?: string }) =>
    `There is no tool named ${JSON.stringify(name)}.${nearest ? ` Did you mean "${nearest}"?` : ""}`,
  source_unreached: ({ name, source, nearest }: { name: string; source: string; nearest?: string }) =>
    `${JSON.stringify(name)} is not available now: it may be a tool of "${source}", which cannot be reached.${nearest ? ` Did you mean "${nearest}"?` : ""}`,
  unknown_user: "The user is not known, or has no access.",
  tool_not_offered: ({ tool }: { tool: string }, read: Reader) =>
    `The user may not use "${read.tool(tool)}" here and now.`,
  tool_not_allowed: ({ tool }: { tool: string }, read: Reader) => `The requester may not use "${read.tool(tool)}".`,
  requester_gone: "The requester no longer has access.",
  unreadable_arguments: "The arguments could not be read.",
  invalid_arguments: ({ tool, faults }: { tool: string; title?: Localized; faults: Fault[] }, read: Reader) =>
    `The arguments for "${read.tool(tool)}" are not valid. ${listOf(faults)}`,
  missing_or_forbidden: "The target does not exist, or the user is not allowed to do this to it.",
  policy_denies: "The host's policy does not allow this call.",
  policy_unreadable: "The host's policy gave an answer that is not a decision, so the call was refused.",
  policy_loops: ({ count }: { count: number }) => `The host's policy amended this call more than ${count} times.`,
  requires_tool: ({ tool, required }: { tool: string; required: string }, read: Reader) =>
    `"${read.tool(tool)}" needs "${read.tool(required)}" to have succeeded first in this conversation.`,
  lookup_failed: ({ name }: { name: string }) => `A lookup that this call needs ("${name}") failed.`,
  step_failed: ({ name }: { name: string }) => `The "${name}" step failed, so the call was refused.`,
  step_refused: ({ name }: { name: string }) => `The tool's "${name}" refused it.`,
  step_timed_out: ({ name, ms }: { name: string; ms: number }) =>
    `The "${name}" step took longer than ${ms} ms (limits.guardMs).`,
  rate_limited: ({ tool, calls, perMs }: { tool: string; calls: number; perMs: number }, read: Reader) =>
    `"${read.tool(tool)}" allows ${calls} calls in ${perMs} ms for each user.`,
  budget_spent: (
    {
      name,
      title,
      amount,
      limit,
      left,
      neverFits,
      at,
    }: {
      name: string;
      title?: Localized;
      amount: string;
      limit: string;
      left: string;
      neverFits: boolean;
      at?: string;
    },
    read: Reader,
  ) =>
    `The budget "${read.text(title ?? name)}" has ${left} of ${limit} left, and this call needs ${amount}.${neverFits ? " That is more than the whole limit." : ""}${at ? ` It resets at ${read.time(at)}.` : ""}`,
  key_forgotten: ({ isCallers }: { isCallers: boolean }) =>
    `${keyName(isCallers)} was used by an earlier call, whose result is no longer kept.`,
  key_undid_another: ({ isCallers }: { isCallers: boolean }) => `${keyName(isCallers)} was used to undo another call.`,
  key_taken: ({ isCallers }: { isCallers: boolean }) =>
    `${keyName(isCallers)} is taken by another call, with other arguments or from someone else.`,
  repeats_forgotten: "This repeats an earlier call whose record is no longer kept.",
  record_unresolved: "Another person's change to this record is unresolved.",
  earlier_change_failed: "An earlier change to the same record in this response did not succeed.",
  too_many_waiting: ({ count }: { count: number }) =>
    `${count} calls already wait for this record (limits.queuedCalls).`,
  queue_full: ({ count }: { count: number }) => `${count} changes already wait for this record (limits.resourceQueue).`,
  busy: ({ count }: { count: number }) =>
    `The runtime is busy: ${count} calls are already waiting (limits.queuedCalls).`,
  response_cut_off:
    "The response was cut off before its end, so none of its calls ran. Send them again, shorter or fewer.",

  // After a wait
  expired: "The approval expired before the call could run.",
  moved_on: "The user moved on without approving this call.",
  moved_on_before: "The user moved on without approving the call that this one waited for.",
  approved_call_altered: "The stored call is not the one that was approved.",
  tool_changed: "The tool's definition changed while the call waited. Propose it again.",
  tool_version_gone: "The tool's definition changed while the call waited, so it did not run. Propose it again.",
  arguments_read_differently: "The tool now reads these arguments differently. Propose it again.",
  policy_now_amends: "The host's policy now amends this call. Propose it again.",
  signer_lost_right: "Someone who approved the call no longer has the right to.",
  target_changed: "The target changed after it was shown for approval. Read it again before proposing anew.",
  needs_more_approval: "The call now needs more approval than it was given. Propose it again.",
  tool_missing: ({ tool }: { tool: string }, read: Reader) =>
    `This process does not have the tool "${read.tool(tool)}".`,
  tool_removed: ({ tool }: { tool: string }, read: Reader) =>
    `This process no longer has the tool "${read.tool(tool)}".`,

  // Running
  caller_stopped: "The caller stopped the request.",
  stopped_without_effect: "The caller stopped the request, and it did not take effect.",
  tool_failed: "The tool failed.",
  tool_timed_out: ({ count }: { count: number }) => `The tool did not answer within ${count} ms.`,
  breaker_open: ({ tool }: { tool: string }, read: Reader) => `"${read.tool(tool)}" is paused after repeated faults.`,
  runtime_closed: "The runtime closed before the tool answered.",
  reader_stopped: "The process that ran this read stopped.",
  lease_ended: "The lease ended before the call was sent.",
  no_attempt_landed: ({ count }: { count: number }) => `None of ${count} attempts took effect.`,
  target_errored: "The target answered with an error.",
  key_too_old: "The target may have forgotten the call's key, so it was not sent again.",
  target_not_repeatable: "The target has changed and is not plain JSON, so the same request cannot be made again.",
  late_success: "An earlier call with this key was taken as failed, and has turned out to have succeeded.",
  store_failed_unsent: "The store failed while this call was being recorded, and it was not sent.",
  store_unavailable:
    "The store is unavailable, so this request sent nothing, though an earlier one may have. Making the same request again is safe.",

  // Runs
  run_ended: "The run has already ended, or is compensating.",
  run_takes_no_events: "The run has ended, and takes no more events.",
  too_many_messages: ({ count }: { count: number }) =>
    `This conversation has ${count} messages that are not answered yet.`,
  context_full: "The model's context window is full. Send less, or start a new conversation.",
  model_limited: "The model's provider is limiting requests. Try again later.",
  model_unavailable: "The model's provider is unavailable. Try again later.",
  model_unauthorized: "The model's provider refused the application's credentials, or the account is out of credit.",
  model_wait: ({ minutes }: { minutes: number }) =>
    `The model's provider takes no requests for about ${minutes} minutes. Try again then.`,
  model_refused: "The model's provider refused the request.",
  model_failed: "The model could not be asked.",
  step_withdrawn: "The step ran out of time, and its call was withdrawn.",
  step_out_of_time: "The step ran out of time.",
  workflow_failed: "The workflow's code failed.",
  history_deleted: "The run's history has been deleted, so it cannot go on.",
  instructions_failed: "The agent's instructions could not be made.",
  value_failed: "The value could not be computed.",
  may_not_run: ({ name }: { name: string }) => `The requester may not run "${name}".`,
  run_gave_up: ({ tries }: { tries: number }) => `The run could not go on in ${tries} tries.`,
  step_errored: ({ answer }: { answer: string }) =>
    `The target answered with an error, and may have partly acted: ${answer}`,
  step_result_sealed: "The step's result was encrypted under a secret that this runtime does not list.",
  workflow_ended: "The workflow ended first.",
  undo_dismissed: "An operator dismissed the failed compensation.",
  closing: "The runtime is closing.",

  // Why a run stopped
  agent_step_limit: ({ steps }: { steps: number }) => `The agent reached its limit of ${steps} steps.`,
  agent_call_limit: ({ calls }: { calls: number }) => `The agent reached its limit of ${calls} calls.`,
  agent_token_limit: ({ tokens }: { tokens: number }) => `The agent reached its limit of ${tokens} tokens.`,
  agent_cost_limit: ({ cost }: { cost: number }) => `The agent reached its cost limit of ${cost}.`,
  agent_time_limit: ({ timeMs }: { timeMs: number }) => `The agent reached its time limit of ${timeMs} ms.`,
  workflow_step_limit: ({ steps }: { steps: number }) => `The workflow reached its limit of ${steps} steps.`,
  workflow_time_limit: ({ timeMs }: { timeMs: number }) => `The workflow reached its time limit of ${timeMs} ms.`,
  model_reports_no_usage: "The agent has a token limit, but its model reports no usage.",
  model_reports_no_cost: "The agent has a cost limit, but its model reports no cost. Give the model prices.",
  model_looped: ({ repeats }: { repeats: number }) =>
    `The model made the same call ${repeats} times with the same result.`,
  every_call_refused: ({ refusals }: { refusals: number }) =>
    `Every call in the model's last ${refusals} answers was refused.`,
  model_declined: "The model refused to answer.",
  model_truncated: "The model's answer was cut off.",
  model_empty: "The model gave no answer.",
  model_call_in_text:
    "The model wrote a tool call as text, so the call did not run. Its server may need tool calling turned on.",
  run_superseded: "A new message came while the run waited.",
  run_cancelled: ({ by, reason }: { by: string; reason?: string | undefined }, read: Reader) =>
    `The run was cancelled by ${read.person(by)}${reason ? `: ${reason}` : "."}`,
  definition_missing: ({ kind, name }: { kind: "agent" | "workflow"; name: string }) =>
    `No process has had the ${kind} "${name}" for a day.`,
  codec_changed: ({ stored, current }: { stored: string; current: string }) =>
    `This conversation is stored in the ${stored} format, and the agent's model now uses ${current}. Start a new conversation.`,
  step_removed: ({ step }: { step: string }) => codeChanged(`it no longer has the step "${step}", which had begun`),
  step_inserted: ({ step, before }: { step: string; before: string }) =>
    codeChanged(`it now asks for the step "${step}" before "${before}", which had begun`),
  step_changed: ({ step }: { step: string }) =>
    codeChanged(`its step "${step}" now asks for something other than what was begun`),

  // The gateway
  key_revoked: "The API key that it was made with has been revoked.",
  tool_withdrawn: "The tool is no longer offered.",
  source_changed:
    "The gateway no longer uses the server that it was proposed to, so it was not sent. Propose it again.",
  rule_failed: "One of the gateway's rules could not be applied to this call, so it was refused.",
  no_credentials: "The gateway has no credentials for this user on the system behind this tool.",
  target_unreachable: "The system behind this tool can't be reached just now.",
  definition_changed_again: "The definition has changed again. Review the new diff.",
  no_changed_definition: "No changed definition of that tool awaits acceptance.",

  // Requests
  invalid_request: ({ part, faults }: { part: string; faults: Fault[] }, _read: Reader) =>
    `The ${part} is wrong. ${listOf(faults)}`,
  not_found: ({ what }: { what: string }) => `There is no such ${what}, or it is not yours to see.`,
  body_too_large: ({ count }: { count: number }) => `The body is over the limit of ${count} bytes.`,
  too_many_requests: ({ count, what }: { count: number; what: string }) => `The limit is ${count} ${what} a minute.`,
  too_many_streams: ({ count }: { count: number }) => `The limit is ${count} open event streams.`,
  needs_person: "This credential can propose calls but can't decide. A person must do that, with their own sign-in.",
  needs_role: ({ role }: { role: string }, read: Reader) => `This needs the "${read.role(role)}" role.`,
  needs_home_role: ({ role }: { role: string }, read: Reader) =>
    `This concerns the whole server. It needs the "${read.role(role)}" role, in homeTenant or in no tenant.`,
  others_tools: "Only an operator may see another role's tools.",
  roles_unavailable: "Your roles could not be looked up. Try again shortly.",
  stale_page: "The X-CSRF-Token header is missing or out of date. Reload the page.",
  shutting_down: "The server is shutting down. Nothing was done.",
  store_down: "The store is unavailable. Repeat the request with the same Idempotency-Key or turn.",
  server_failed: "The server failed. Its log has the cause, under X-Request-Id.",
};
