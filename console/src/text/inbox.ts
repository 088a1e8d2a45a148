export const en = {
  inbox: {
    decide: "To decide",
    requested: "My requests",
    empty: { decide: "Nothing to decide", requested: "None of your requests is waiting" },
    emptyHint: "Calls that wait for a person appear here as they arrive.",
    choose: "Choose a request",
    next: "Next",
    signed: "Your signature is recorded.",
    rejected: "You rejected the call.",
    withdrawn: "The request is withdrawn.",
    waitsForOthers: "It now waits for someone else.",
  },
};

export const zhCN: typeof en = {
  inbox: {
    decide: "待我审批",
    requested: "我发起的",
    empty: { decide: "没有待你审批的调用", requested: "你没有等待中的申请" },
    emptyHint: "需要人工决定的调用会实时出现在这里。",
    choose: "请选择一项申请",
    next: "下一项",
    signed: "已记录你的签署。",
    rejected: "你已驳回此调用。",
    withdrawn: "申请已撤回。",
    waitsForOthers: "现在等待其他人处理。",
  },
};
