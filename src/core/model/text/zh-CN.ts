import type { Catalogue, Spent } from "./en.ts";
import type { Reader, SourceName } from "./reader.ts";
import { refusals } from "./zh-CN-refusals.ts";

/** Chinese has a space next to Latin letters and digits, and none between its own characters. */
function closedUp(sentence: string): string {
  return sentence.replace(/(?<=[\p{Script=Han}）]) (?=\p{Script=Han})/gu, "");
}

function sourceOf({ kind, name = "" }: SourceName, read: Reader): string {
  if (kind === "prompt") return "申请人自己的消息";
  if (kind === "host") return "系统登记的已知对象";
  if (kind === "document") return `文档“${name}”`;
  return `“${read.tool(name)}”返回的${kind === "error" ? "错误信息" : "内容"}`;
}

function spending({ amount, used, limit, left }: Spent): string {
  return `总额 ${limit}，当时已用 ${used}，剩余 ${left}。本次需要 ${amount}。`;
}

function repeated(what: string, tools: string[] = []): string {
  const after = tools.length > 0 ? `此后又执行了${tools.map((tool) => `“${tool}”`).join("、")}。` : "";
  return `相同的调用${what}${after}确实需要再执行一次时才批准。`;
}

const phrases: Catalogue["phrases"] = {
  ...refusals,
  own_words: (words, read) => read.text(words),

  // Why a call is held
  policy_holds: "系统策略要求审批此调用。",
  influenced: "此调用中有些内容既非申请人提供，也非来自可信来源。",
  edited_by: ({ editor }, read) => `修改人：${read.person(editor)}。`,
  undoes_call: "此调用将撤销先前的一次调用。",
  earlier_unknown: ({ tool }, read) => `先前的一次“${read.tool(tool)}”尚不确定是否生效，本次调用可能与它重复。`,
  earlier_landed: ({ tool }, read) =>
    `先前的一次“${read.tool(tool)}”没有收到应答，但经核实已经生效，本次调用可能与它重复。`,
  recent_success: ({ at }, read) => `相同的调用已于 ${read.time(at)} 执行成功。`,
  repeats_success: ({ at, tools }, read) => repeated(`已于 ${read.time(at)} 执行过一次。`, tools.map(read.tool)),
  repeats_open: repeated("已在同一次回复中提出，且尚未结束。"),
  repeats_errored: ({ at, answer }, read) =>
    repeated(`在 ${read.time(at)} 可能已部分生效。目标系统的答复是：${JSON.stringify(answer)}。`),
  within_budget: (spent, read) => `提交审批时的额度“${read.text(spent.title ?? spent.name)}”：${spending(spent)}`,
  over_budget: (spent, read) =>
    `提交审批时，本次调用超出额度“${read.text(spent.title ?? spent.name)}”：${spending(spent)}`,

  // Where a value came from
  value_from: ({ value, path, source }, read) => `${read.field(path)}中的“${value}”来自${sourceOf(source, read)}。`,
  value_not_named: ({ value, path, source }, read) =>
    `${read.field(path)}中的“${value}”来自${sourceOf(source, read)}。此操作无法撤销，而申请人并未指定它。`,
  value_only_in: ({ value, path, source }, read) =>
    `${read.field(path)}中的“${value}”只出现在${sourceOf(source, read)}里。`,
  value_in_part: ({ value, path, source }, read) =>
    `${read.field(path)}中的“${value}”出现在${sourceOf(source, read)}里。申请人或可信来源写过相近的内容，但并非这个值本身。`,
  value_copied: ({ value, path, source }, read) =>
    `${read.field(path)}中的“${value}”照搬了只出现在${sourceOf(source, read)}里的文字。`,
  value_unknown: ({ value, path }, read) => `${read.field(path)}中的“${value}”既非申请人提供，也非来自可信来源。`,
  value_edited: ({ editor }, read) => `此内容由${read.person(editor)}在修改时填写。`,
  value_remembered: ({ origin }, read) => `${read.tell(origin)}申请人此前批准过它，并选择了不再询问。`,
  too_long_to_trace: "对话过长，无法追溯各项内容的来源。",
  no_named_target: "此操作无法撤销，且申请人没有指定操作对象。",
};

const approval: Catalogue["approval"] = {
  arguments: "将要执行",
  details: "对象与范围",
  summary: "操作说明",
  signatures: "签署",
  irreversible: "此操作无法撤销。",
  suspicious: "以下内容并非申请人提供",
  notes: {
    policy: "策略要求审批",
    influenced: "此调用可能受第三方文本影响",
    repeat: "可能是重复操作",
    recent_success: "相同的调用已经执行过",
    budget: "额度",
    unknown_call: "先前有一次调用结果未知",
    edit: "此调用经过人工修改",
    undo: "此调用用于撤销先前的调用",
  },
  origins: { user: "来自申请人", trusted: "来自可信字段", untrusted: "来自第三方文本", unknown: "来源不明" },
  values: { none: "无", empty: "空", yes: "是", no: "否" },
  separator: "：",
  signed: (name) => closedUp(`${name} 已签署`),
  signedFor: (name, absent) => closedUp(`${name} 已代 ${absent} 签署`),
  signedBefore: (name) => closedUp(`${name} 在此调用再次送审前已批准`),
  requester: (name) => closedUp(`需要 ${name} 本人确认`),
  awaits: (who) => closedUp(`还需 ${who} 签署`),
  later: (who) => closedUp(`随后由 ${who} 签署`),
  holders: (role, count) => closedUp(`${count} 位 ${role}`),
  someOf: (people, count) => `${people}中的 ${count} 位`,
  escalated: (who, others) => `${who}（或${others}）`,
  step: (step, steps, text) => `第 ${step} 步（共 ${steps} 步）：${text}`,
};

const fieldNames = {
  id: "编号",
  to: "至",
  from: "来自",
  subject: "主题",
  body: "正文",
  amount: "金额",
  "amount yuan": "金额（元）",
  "limit yuan": "限额（元）",
  "policy limit yuan": "政策限额（元）",
  currency: "币种",
  purpose: "事由",
  reason: "原因",
  category: "类别",
  city: "城市",
  payee: "收款人",
  version: "版本",
  scope: "范围",
  status: "状态",
  reference: "参考号",
  note: "备注",
  vendor: "商户",
  receipt: "票据",
  receipts: "票据",
  "order id": "订单号",
  "expense id": "报销单号",
  "receipt id": "票据号",
};

export const chinese: Catalogue = { phrases, approval, fieldNames };
