import type { Language } from "../../core/model/text/index.ts";

const english = {
  approve: "Approve",
  reject: "Reject",
  reason: "Reason for rejecting",
  through: (delegate: string): string => ` (through ${delegate})`,
  inPlaceOf: (absent: string): string => `You sign in place of ${absent}.`,
  rejectedBefore: (time: string): string => `A call like this one was rejected on ${time}.`,
  gathered: "Their cards follow as you decide the others. The console has them all now.",

  // Why a card has no Approve
  tooLong: "This card can't show all of the call. Read it and approve it in the console.",
  needsSignIn: "This approval needs a recent sign-in, so approve it in the console.",

  // How a call stands
  signed: "Signed",
  notYourTurn: "No longer awaits you",
  replaced: "Replaced by a newer card",
  changed: "Changed since this card was sent",
  gone: "No longer kept",
  approved: "Approved",
  running: "It has not finished yet.",
  ran: (time: string): string => `It ran on ${time}.`,
  applied: "An operator says that it has already happened",
  unknown: "Approved, outcome unknown",
  failed: "Approved, but not done",
  rejected: "Rejected",
  rejectedBy: (name: string): string => `Rejected by ${name}`,
  expired: "Expired",
  cancelled: "Withdrawn",
  edited: "Replaced by an edit",

  // Answers to a click
  youApproved: "You have approved it.",
  youRejected: "You have rejected it.",
  holdOn: "This is taking a moment. You will hear if it is refused.",
  nothingDecided: (why: string): string => `Nothing was decided. ${why}`,
  unmapped: (user: string): string => `Countersign doesn't know your chat account. Ask its operator to add ${user}.`,
  forwarded: "This card was sent to someone else.",
  copy: "This card is a copy, or a newer one has replaced it. Use the latest card that was sent to you.",
  stale: (state: string): string => `This card is out of date: ${state}.`,
  onlyInConsole: "This call can be approved only in the console.",
  repeated: "This click has been handled already, and counts only once.",
  noReason: "Write a reason, then press Reject.",
  trouble: "Something went wrong, and your decision may not have been recorded. Try again, or use the console.",
};

export type Words = typeof english;

const chinese: Words = {
  approve: "批准",
  reject: "驳回",
  reason: "驳回理由",
  through: (delegate) => `（由 ${delegate} 代为发起）`,
  inPlaceOf: (absent) => `你将代 ${absent} 签署。`,
  rejectedBefore: (time) => `类似的调用曾于 ${time} 被驳回。`,
  gathered: "处理完前面的卡片后，这些审批的卡片会陆续发来。现在也可以在控制台查看全部。",

  tooLong: "卡片无法完整显示此调用，请在控制台查看并批准。",
  needsSignIn: "此审批要求近期登录过，请在控制台批准。",

  signed: "已签署",
  notYourTurn: "已无需你审批",
  replaced: "已有更新的卡片",
  changed: "卡片发出后内容已变更",
  gone: "记录已不再保留",
  approved: "已批准",
  running: "尚未执行完毕。",
  ran: (time) => `已于 ${time} 执行。`,
  applied: "运维人员确认此调用已生效",
  unknown: "已批准，结果未知",
  failed: "已批准，但未办成",
  rejected: "已驳回",
  rejectedBy: (name) => `${name} 已驳回`,
  expired: "已过期",
  cancelled: "已撤回",
  edited: "已被修改后的申请取代",

  youApproved: "你已批准。",
  youRejected: "你已驳回。",
  holdOn: "仍在处理，如未被接受会另行通知你。",
  nothingDecided: (why) => `本次操作未生效。${why}`,
  unmapped: (user) => `你的聊天账号尚未关联，请联系管理员添加 ${user}。`,
  forwarded: "这张卡片是发给别人的。",
  copy: "这张卡片是副本，或已被新卡片取代。请使用最近发给你的那一张。",
  stale: (state) => `这张卡片已失效：${state}。`,
  onlyInConsole: "此调用只能在控制台批准。",
  repeated: "这次点击已经处理过，不会重复生效。",
  noReason: "请先填写理由，再点“驳回”。",
  trouble: "出现故障，你的决定可能没有记录下来。请重试，或到控制台处理。",
};

export const chatWords: Record<Language, Words> = { en: english, "zh-CN": chinese };
