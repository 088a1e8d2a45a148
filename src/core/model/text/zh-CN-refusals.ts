import type { Requirement } from "../approval-rule.ts";
import type { refusals as english, Fault } from "./en-refusals.ts";
import type { Reader } from "./reader.ts";
import { issueInChinese } from "./zh-CN-issues.ts";

function signersOf({ role, people, count, step }: Requirement, read: Reader): string {
  const named = people?.map(read.person).join("、");
  const some = named && (people?.length === count ? named : `${named}中的 ${count} 位`);
  const who = role === undefined ? (some ?? "申请人") : ` ${count} 位${read.role(role)}`;
  return step === undefined ? who : `${who}（第 ${step} 步）`;
}

function listOf(faults: readonly Fault[], read: Reader): string {
  return faults
    .map(({ path, message, label = path }) => (path ? `${read.text(label)}：` : "") + issueInChinese(message))
    .join("；");
}

function keyName(isCallers: boolean): string {
  return isCallers ? "此幂等键" : "此操作的业务键";
}

function codeChanged(difference: string): string {
  return `工作流的代码已不适用于此运行：${difference}。请按 \`version\` 区分进行中的运行，并把时间和随机值放在 step.value 中。`;
}

export const refusals: typeof english = {
  // Deciding
  no_such_call: "该调用或审批不存在，或你无权查看。",
  approval_expired: "此审批已过期。",
  was_replaced: "此调用已被修改后的调用取代。",
  was_cancelled: "此调用已取消。",
  already_decided: "此审批已有结论。",
  awaits_no_approval: "此调用无需审批。",
  stale_digest: "审批内容与你看到的不一致，请重新查看。",
  not_your_turn: "还没有轮到你审批此调用。",
  not_an_approver: ({ requirements }, read) =>
    `此调用须由${requirements.map((each) => signersOf(each, read)).join("和")}审批。审批人须以本人身份登录；申请人和修改人不能以角色身份签署。`,
  awaits_another: "此审批等待的是其他人的签署，不是你的。",
  needs_recent_sign_in: "此审批要求近期登录。请重新登录后再批准。",
  held_call_altered: "存储的调用与送审时不一致，或由其他密钥签名。",
  blank_reason: "原因不能只有空白。请填写内容，或者留空。",
  rejected: ({ reason }) => `此调用已被驳回${reason ? `：${reason}` : "。"}`,
  cancelled: ({ reason }) => `此调用已被取消${reason ? `：${reason}` : "。"}`,
  not_yours_to_cancel: "只有申请人或运维人员可以取消调用。审批人请使用驳回。",
  too_late_to_cancel: "此调用已发出或已结束，无法取消。",
  decision_unrecorded: "存储不可用，你的决定可能没有被记录。可以放心地再操作一次。",

  // Editing
  empty_edit: "没有任何改动。请直接批准或驳回此调用。",
  edit_lacks_arguments: "修改时必须提供新的参数。",
  replaced: "此调用已被人工修改后的调用取代。",
  changed_during_edit: "在你修改期间，此调用发生了变化。",
  edit_repeats: "这样修改会与另一次调用重复，请改为驳回。",
  edit_blocked: "该记录还有另一项变更尚无结果。",
  edit_holds_hidden: "修改内容含有 [redacted]，它只是隐藏值的占位符。请重新输入该值。",

  // Undoing and settling
  not_undoable: () => `只有已成功的变更才能撤销，此调用并未成功。`,
  no_undo: ({ tool }, read) => `“${read.tool(tool)}”不支持撤销。`,
  undo_tool_missing: ({ tool }, read) =>
    `“${read.tool(tool)}”的 undo 须返回 { name, arguments }，且 name 须是已有的工具。`,
  undo_needs_result: ({ why }) => `撤销需要原调用的结果，但该结果不可用：${why}`,
  undo_needs_fields: ({ fields, fault }, read) =>
    fault
      ? `没有记录任何内容。撤销无法使用所填写的 ${fields.join("、")}。${read.tell(fault)}`
      : `没有记录任何内容。要撤销，结果中须填写 ${fields.join("、")}。`,
  undo_not_kept: "撤销调用的记录已不再保留。",
  arguments_erased: "此调用的参数已被清除，无法撤销。",
  undo_under_way: "此调用正在撤销。",
  undo_done: "此调用已撤销。",
  not_unknown: () => `此调用当前并非“结果未知”。`,
  not_from_backup: "此调用是在本进程启动后提出的，尚未发出。如果它确已生效，请使用 `countersign calls resolve`。",
  never_sent_here: "此调用仅由运维人员确认已生效，因此无法撤销。请另行提出相反的变更。",
  found_absent: "运维人员已核实：此调用没有生效。",
  workflow_did_it: "此调用由工作流执行，请处理该工作流自己的调用。",
  not_dismissable: "只有撤销失败或结果迟到的事项可以忽略。",
  not_yours_to_resolve: "只有运维人员可以了结调用。",
  unusable_result: ({ why }) => `该结果无法使用，没有记录任何内容。${why}`,
  has_own_result: "此调用已有目标系统给出的结果，请不要再填写。",
  sent_again: "此调用在此期间已被重新发送。",

  // Grants, cover and pauses
  no_such_grant: "该授权不存在，或你无权收回。",
  grant_revoked: "该授权已被收回。",
  grant_ended: "此调用首次发出时依据的授权已被收回或已过期。",
  not_yours_to_remember: "只有申请人本人可以选择不再询问。",
  not_rememberable: "此审批不能设为不再询问：工具未开放该功能或无法撤销，或送审原因不适用。请只批准这一次。",
  not_under_folder: ({ path, folder }) => `此调用的“${path}”不在“${folder}”之下。`,
  cover_in_person: "代审须由本人安排。",
  cover_needs_absent: "运维人员须指明由谁委托代审。",
  cover_for_self: "不能指定自己为自己代审。",
  cover_for_another: "只有运维人员可以替他人安排代审。",
  cover_by_self: "不能把自己设为他人的代审人。请对方本人或其他运维人员来安排。",
  cover_strangers: "双方都必须存在，且属于同一租户。",
  cover_period: "结束时间须晚于开始时间和当前时间，且不超过一年。",
  too_many_covers: ({ count }) => `此人已有 ${count} 项代审安排，请先结束一项。`,
  no_such_cover: "该代审安排不存在，或你无权结束。",
  cover_ended: "该代审安排已结束。",
  not_yours_to_pause: "只有运维人员可以暂停或恢复。",
  too_many_pauses: ({ count }) => `已有 ${count} 项暂停生效。请先恢复一些，或改用范围更大的暂停。`,
  unknown_source: ({ name, nearest }) => `没有名为“${name}”的来源。是否是指“${nearest}”？`,
  unknown_principal: ({ name, nearest }) =>
    `你可以暂停的用户中没有 ID 为“${name}”的，因此没有暂停任何调用。${nearest ? `是否是指“${nearest}”？` : ""}`,
  unknown_client: ({ name, nearest }) =>
    `你可以暂停的 API 密钥和近期客户端中没有名为“${name}”的，因此没有暂停任何调用。${nearest ? `是否是指“${nearest}”？` : ""}`,
  no_such_pause: "该暂停不存在，或你无权结束。",
  pause_ended: "该暂停已结束。",
  paused: ({ tool, reason }, read) => `“${read.tool(tool)}”已被运维人员暂停，没有执行${reason ? `：${reason}` : ""}。`,

  // Checks
  unknown_tool: ({ name, nearest }) => `没有名为“${name}”的工具。${nearest ? `是否是指“${nearest}”？` : ""}`,
  source_unreached: ({ name, source, nearest }) =>
    `“${name}”暂不可用：它可能是“${source}”的工具，而该来源目前无法连接。${nearest ? `是否是指“${nearest}”？` : ""}`,
  unknown_user: "用户不存在，或没有访问权限。",
  tool_not_offered: ({ tool }, read) => `用户目前不能在此使用“${read.tool(tool)}”。`,
  tool_not_allowed: ({ tool }, read) => `申请人无权使用“${read.tool(tool)}”。`,
  requester_gone: "申请人已没有访问权限。",
  unreadable_arguments: "无法读取参数。",
  invalid_arguments: ({ tool, title, faults }, read) =>
    `“${title ? read.text(title) : read.tool(tool)}”的参数无效。${listOf(faults, read)}`,
  missing_or_forbidden: "操作对象不存在，或用户无权对它执行此操作。",
  policy_denies: "系统策略不允许此调用。",
  policy_unreadable: "系统策略没有给出有效的结论，调用已被拒绝。",
  policy_loops: ({ count }) => `系统策略对此调用的改写超过了 ${count} 次。`,
  requires_tool: ({ tool, required }, read) =>
    `须先在本对话中成功执行“${read.tool(required)}”，才能执行“${read.tool(tool)}”。`,
  lookup_failed: ({ name }) => `此调用所需的查询（${name}）失败。`,
  step_failed: ({ name }) => `校验步骤（${name}）出错，调用已被拒绝。`,
  step_refused: ({ name }) => `工具的校验（${name}）没有通过。`,
  step_timed_out: ({ name, ms }) => `校验步骤（${name}）耗时超过 ${ms} 毫秒。`,
  rate_limited: ({ tool, calls, perMs }, read) =>
    `每位用户在 ${perMs / 1000} 秒内最多可执行 ${calls} 次“${read.tool(tool)}”。`,
  budget_spent: ({ name, title, amount, limit, left, neverFits, at }, read) =>
    `额度“${read.text(title ?? name)}”总额 ${limit}，剩余 ${left}，本次需要 ${amount}。${neverFits ? "这已超过总额。" : ""}${at ? `额度将于 ${read.time(at)} 恢复。` : ""}`,
  key_forgotten: ({ isCallers }) => `${keyName(isCallers)}已被先前的调用使用，其结果已不再保留。`,
  key_undid_another: ({ isCallers }) => `${keyName(isCallers)}已被用于撤销另一次调用。`,
  key_taken: ({ isCallers }) => `${keyName(isCallers)}已被另一次调用占用，其参数或申请人与本次不同。`,
  repeats_forgotten: "此调用与先前的一次调用重复，但那次调用的记录已不再保留。",
  record_unresolved: "他人对该记录的变更尚无结果。",
  earlier_change_failed: "同一次回复中对该记录的前一项变更没有成功。",
  too_many_waiting: ({ count }) => `已有 ${count} 次调用在等待该记录。`,
  queue_full: ({ count }) => `已有 ${count} 项变更在等待该记录。`,
  busy: ({ count }) => `系统繁忙，已有 ${count} 次调用在排队。`,
  response_cut_off: "模型的回复被截断，其中的调用均未执行。",

  // After a wait
  expired: "调用尚未执行，审批已过期。",
  moved_on: "用户没有批准此调用，已转向其他事项。",
  moved_on_before: "用户没有批准此调用所等待的前一次调用，已转向其他事项。",
  approved_call_altered: "存储的调用与获批的调用不一致。",
  tool_changed: "等待期间工具的定义发生了变化，请重新发起。",
  tool_version_gone: "等待期间工具的定义发生了变化，调用没有执行。请重新发起。",
  arguments_read_differently: "工具对这些参数的解读已经改变，请重新发起。",
  policy_now_amends: "系统策略现在会改写此调用，请重新发起。",
  signer_lost_right: "有审批人已不再具备审批权限。",
  target_changed: "操作对象在送审之后发生了变化。请重新查看后再发起。",
  needs_more_approval: "此调用现在需要更多审批，请重新发起。",
  tool_missing: ({ tool }, read) => `当前进程没有工具“${read.tool(tool)}”。`,
  tool_removed: ({ tool }, read) => `当前进程已没有工具“${read.tool(tool)}”。`,

  // Running
  caller_stopped: "调用方已停止请求。",
  stopped_without_effect: "调用方已停止请求，调用没有生效。",
  tool_failed: "工具执行出错。",
  tool_timed_out: ({ count }) => `工具在 ${count} 毫秒内没有应答。`,
  breaker_open: ({ tool }, read) => `“${read.tool(tool)}”连续出错，已暂停使用。`,
  runtime_closed: "工具尚未应答，服务已关闭。",
  reader_stopped: "执行此次读取的进程已停止。",
  lease_ended: "调用尚未发出，执行期限已到。",
  no_attempt_landed: ({ count }) => `${count} 次尝试均未生效。`,
  target_errored: "目标系统返回了错误。",
  key_too_old: "目标系统可能已不记得此调用的幂等键，因此没有重发。",
  target_not_repeatable: "操作对象已经改变且无法还原，不能再次发出相同的请求。",
  late_success: "使用同一个键的先前调用曾被记为失败，现已证实成功。",
  store_failed_unsent: "记录此调用时存储出错，调用没有发出。",
  store_unavailable: "存储不可用，本次请求没有发出任何内容，但先前的请求可能已发出。可以放心地重发同一请求。",

  // Runs
  run_ended: "该运行已结束，或正在撤销。",
  run_takes_no_events: "该运行已结束，不再接收事件。",
  too_many_messages: ({ count }) => `本对话还有 ${count} 条消息没有得到回复。`,
  context_full: "模型的上下文已满。请减少内容，或开始新对话。",
  model_limited: "模型服务正在限流，请稍后重试。",
  model_unavailable: "模型服务不可用，请稍后重试。",
  model_unauthorized: "模型服务拒绝了本应用的凭据，或账户余额不足。",
  model_wait: ({ minutes }) => `模型服务约 ${minutes} 分钟内不接受请求，请届时重试。`,
  model_refused: "模型服务拒绝了请求。",
  model_failed: "无法请求模型。",
  step_withdrawn: "该步骤已超时，其调用已撤回。",
  step_out_of_time: "该步骤已超时。",
  workflow_failed: "工作流的代码出错。",
  history_deleted: "该运行的历史记录已被删除，无法继续。",
  instructions_failed: "无法生成智能体的指令。",
  value_failed: "无法计算该值。",
  may_not_run: ({ name }) => `申请人无权运行“${name}”。`,
  run_gave_up: ({ tries }) => `该运行尝试 ${tries} 次后仍无法继续。`,
  step_errored: ({ answer }) => `目标系统返回了错误，操作可能已部分生效：${answer}`,
  step_result_sealed: "该步骤的结果所用的加密密钥不在本运行时的配置中。",
  workflow_ended: "工作流已先行结束。",
  undo_dismissed: "运维人员已忽略这次失败的撤销。",
  closing: "服务正在关闭。",

  // Why a run stopped
  agent_step_limit: ({ steps }) => `智能体已达到 ${steps} 步的上限。`,
  agent_call_limit: ({ calls }) => `智能体已达到 ${calls} 次调用的上限。`,
  agent_token_limit: ({ tokens }) => `智能体已达到 ${tokens} 个 token 的上限。`,
  agent_cost_limit: ({ cost }) => `智能体已达到费用上限 ${cost}。`,
  agent_time_limit: ({ timeMs }) => `智能体已达到 ${timeMs} 毫秒的时限。`,
  workflow_step_limit: ({ steps }) => `工作流已达到 ${steps} 步的上限。`,
  workflow_time_limit: ({ timeMs }) => `工作流已达到 ${timeMs} 毫秒的时限。`,
  model_reports_no_usage: "智能体设有 token 上限，但其模型不报告用量。",
  model_reports_no_cost: "智能体设有费用上限，但其模型不报告费用。请为模型设置价格。",
  model_looped: ({ repeats }) => `模型把同一调用重复了 ${repeats} 次，结果都相同。`,
  every_call_refused: ({ refusals }) => `模型最近 ${refusals} 次回复中的调用全部被拒绝。`,
  model_declined: "模型拒绝回答。",
  model_truncated: "模型的回复被截断。",
  model_empty: "模型没有给出回答。",
  model_call_in_text: "模型把工具调用写成了文字，因此该调用没有执行。模型服务可能需要开启工具调用功能。",
  run_superseded: "运行等待期间收到了新消息。",
  run_cancelled: ({ by, reason }, read) => `该运行已被 ${read.person(by)} 取消${reason ? `：${reason}` : "。"}`,
  definition_missing: ({ kind, name }) =>
    `已有一天没有任何进程加载${kind === "agent" ? "智能体" : "工作流"}“${name}”。`,
  codec_changed: ({ stored, current }) =>
    `本对话以 ${stored} 格式保存，而智能体的模型现在使用 ${current}。请开始新对话。`,
  step_removed: ({ step }) => codeChanged(`已开始的步骤“${step}”不复存在`),
  step_inserted: ({ step, before }) => codeChanged(`步骤“${step}”现在排在已开始的“${before}”之前`),
  step_changed: ({ step }) => codeChanged(`步骤“${step}”现在的请求与开始时不同`),

  // The gateway
  key_revoked: "发起此调用所用的 API 密钥已被吊销。",
  tool_withdrawn: "该工具已不再提供。",
  source_changed: "网关已不再使用此调用所针对的服务，调用没有发出。请重新发起。",
  rule_failed: "网关的某条规则无法用于此调用，调用已被拒绝。",
  no_credentials: "网关没有该用户在目标系统上的凭据。",
  target_unreachable: "暂时无法连接目标系统。",
  definition_changed_again: "工具的定义又发生了变化，请查看新的差异。",
  no_changed_definition: "该工具没有等待接受的定义变更。",

  // Requests
  invalid_request: ({ faults }, read) => `请求有误。${listOf(faults, read)}`,
  not_found: () => "内容不存在，或你无权查看。",
  body_too_large: ({ count }) => `请求内容超过了 ${count} 字节的上限。`,
  too_many_requests: ({ count }) => `每分钟最多 ${count} 次，请稍后再试。`,
  too_many_streams: ({ count }) => `最多同时保持 ${count} 个实时连接，请关闭一些页面。`,
  needs_person: "此凭据只能发起调用，不能作出决定。请由本人登录后操作。",
  needs_role: ({ role }, read) => `此操作需要“${read.role(role)}”角色。`,
  needs_home_role: ({ role }, read) => `此操作涉及整个服务，需要主租户（或不属于任何租户）的“${read.role(role)}”角色。`,
  others_tools: "只有运维人员可以查看其他角色的工具。",
  roles_unavailable: "暂时无法查询你的角色，请稍后再试。",
  stale_page: "页面已过期，请刷新后再试。",
  shutting_down: "服务正在关闭，操作没有执行。",
  store_down: "存储不可用，请稍后再试。",
  server_failed: "服务器出错，原因已记入它的日志。",
};
