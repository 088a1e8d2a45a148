export const en = {
  attention: {
    hint: "What Countersign will not settle without a person.",
    empty: "Nothing needs attention",
    emptyHint: "Unknown outcomes, late results, failed compensations and changed tool definitions appear here.",
    asked: "What was asked",
    evidence: "Evidence",
    output: "The result, as JSON (optional)",
    kinds: {
      unknown: {
        name: "Outcome unknown",
        hint: "The call was sent, and nothing shows whether it took effect. Look in the target system, then say what happened.",
      },
      compensation_failed: {
        name: "Compensation failed",
        hint: "This change should have been taken back, but is still in effect.",
      },
      late_result: {
        name: "Late result",
        hint: "This call was written off, then its success arrived. It now counts as succeeded. Check that nobody made the change again meanwhile.",
      },
      twice: {
        name: "May have happened twice",
        hint: "More than one attempt reported success. Look in the target system for a duplicate.",
      },
    },
    actions: {
      applied: {
        name: "It happened",
        hint: "The call is recorded as succeeded. Nothing is sent.",
        done: "It is recorded as done.",
      },
      absent: {
        name: "It did not happen",
        hint: "The call fails and may be proposed again. Choose this only if no attempt can still arrive.",
        done: "It is recorded as not done.",
      },
      resend: {
        name: "Send again",
        hint: "It is sent with the same idempotency key. A target that ignores the key may apply it twice.",
        done: "It will be checked and sent again. If that settles nothing, it comes back here.",
      },
      compensate: {
        name: "Take it back",
        hint: "The change is treated as made, and the tool's undo is proposed.",
        done: "The undo is proposed. If it fails, the call comes back here.",
      },
      dismiss: { name: "Dismiss", hint: "It was dealt with elsewhere. Nothing is sent.", done: "It is dismissed." },
    },
    definition: "Definition changed",
    definitionHint: (source: string) => `${source} now offers another definition of this tool. Seen`,
    accept: "Accept the new definition",
    acceptHint: "Models will read the new text. Approvals given for the old definition no longer count.",
    resultFields: "The result, as the target shows it (optional)",
    undoNeeds: (fields: string) => `The result, as the target shows it. The undo needs: ${fields}`,
    holdsSecret: (field: string) => `${field} holds a secret that is not shown. Type it again.`,
    accepted: "The new definition is in service.",
  },
};

export const zhCN: typeof en = {
  attention: {
    hint: "必须由人来决定的事项。",
    empty: "没有需要处理的事项",
    emptyHint: "结果未知的调用、迟到的结果、失败的补偿和发生变更的工具定义会出现在这里。",
    asked: "请求内容",
    evidence: "证据",
    output: "执行结果，JSON 格式（选填）",
    kinds: {
      unknown: { name: "结果未知", hint: "调用已发出，但无法确定是否生效。请先到目标系统核实，再登记结果。" },
      compensation_failed: { name: "补偿失败", hint: "这项变更本应撤销，但目前仍然生效。" },
      late_result: {
        name: "结果迟到",
        hint: "此调用曾被记为失败，随后才收到成功应答，现已改记为成功。请确认其间没有人重复执行这项变更。",
      },
      twice: { name: "可能执行了两次", hint: "不止一次尝试报告成功。请到目标系统核查是否有重复记录。" },
    },
    actions: {
      applied: { name: "已生效", hint: "将调用记为成功，不会发送任何请求。", done: "已记为成功。" },
      absent: {
        name: "未生效",
        hint: "将调用记为失败，之后可以重新发起。请确认已发出的请求不可能再到达。",
        done: "已记为未生效。",
      },
      resend: {
        name: "重新发送",
        hint: "使用同一幂等键再次发送。目标系统若不识别幂等键，可能会执行两次。",
        done: "将重新校验并发送。若仍无结果，它会回到这里。",
      },
      compensate: {
        name: "撤销变更",
        hint: "视为变更已生效，并发起该工具的撤销调用。",
        done: "撤销已发起。若失败，它会回到这里。",
      },
      dismiss: { name: "忽略", hint: "已通过其他途径处理，不会发送任何请求。", done: "已忽略。" },
    },
    definition: "定义已变更",
    definitionHint: (source) => `${source} 提供了此工具的新定义。发现于`,
    accept: "接受新定义",
    acceptHint: "模型将读到新的内容。针对旧定义的审批随即失效。",
    resultFields: "目标系统中的执行结果（选填）",
    undoNeeds: (fields) => `目标系统中的执行结果。撤销需要：${fields}`,
    holdsSecret: (field) => `${field}中含有未显示的机密内容，请重新输入。`,
    accepted: "新定义已启用。",
  },
};
