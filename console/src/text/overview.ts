import { plural } from "./plural.ts";

export const en = {
  overview: {
    hint: "How calls have fared, by tool and by variant.",
    period: "Period",
    empty: "No calls in this period",
    nothing: "None in this period",
    calls: "Calls",
    refusals: "Refusals",
    replays: "Replays",
    timeToApprove: "Median time to approve",
    latency: "P95 latency",
    cost: "Model cost",
    volume: "Volume",
    volumeSummary: (total: string, peak: string) => `${plural(total, "call")}, with at most ${peak} in one interval`,
    outcomes: "Outcomes",
    refusalsByCode: "Refusals by code",
    byTool: "Tool and variant",
    groups: {
      succeeded: "Succeeded",
      repeated: "Replayed",
      open: "Open",
      unknown: "Unknown",
      refused: "Refused or failed",
      lapsed: "Expired or cancelled",
    },
  },
};

export const zhCN: typeof en = {
  overview: {
    hint: "按工具和变体查看调用情况。",
    period: "时间范围",
    empty: "这段时间没有调用",
    nothing: "这段时间没有数据",
    calls: "调用数",
    refusals: "拒绝数",
    replays: "去重数",
    timeToApprove: "审批耗时中位数",
    latency: "P95 延迟",
    cost: "模型成本",
    volume: "调用量",
    volumeSummary: (total, peak) => `共 ${total} 次调用，单个时段最多 ${peak} 次`,
    outcomes: "结果分布",
    refusalsByCode: "拒绝原因",
    byTool: "工具与变体",
    groups: {
      succeeded: "成功",
      repeated: "已去重",
      open: "进行中",
      unknown: "结果未知",
      refused: "拒绝或失败",
      lapsed: "过期或取消",
    },
  },
};
