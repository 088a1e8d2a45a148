import { plural } from "./plural.ts";

export const en = {
  connections: {
    hint: "Your own accounts in other systems. Tools reach them as you, and no model sees how you sign in.",
    empty: "No system here needs your own account",
    states: { connected: "Connected", expired: "Expired", none: "Not connected", unused: "No longer used" },
    hints: {
      connected: "Your calls to this system are made with your account.",
      expired: "This sign-in has ended. Connect again to go on using its tools.",
      none: "Connect your account to use this system's tools.",
      unused: "No tool of yours uses this connection any more.",
    },
    since: "Connected",
    scopes: "Permissions",
    connect: "Connect",
    reconnect: "Connect again",
    remove: "Remove",
    removeTitle: (label: string) => `Remove your ${label} connection?`,
    removeHint: "Its tools stop working for you until you connect again. Approved calls wait for that.",
    waiting: (count: number) => `${plural(count, "approved call")} will run when you connect.`,
    results: {
      connected: "Your account is connected. You can go back to your assistant.",
      "signed-out": "You had to sign in first. Now connect your account below.",
      "other-user": "That link was made for someone else, so nothing was connected.",
      stale: "That attempt is used up, too old or not yours, so it connected nothing. Start again below.",
      denied: "Access was declined, so nothing was connected.",
      failed: "The other system did not complete the sign-in. Try again; an operator can find the cause in the log.",
      unknown: "There is no such system for you to connect to.",
    },
    removed: "The connection is removed.",
  },
};

export const zhCN: typeof en = {
  connections: {
    hint: "你在其他系统中的账号。工具以你的身份访问这些系统，模型看不到你的登录凭据。",
    empty: "这里没有需要连接个人账号的系统",
    states: { connected: "已连接", expired: "已失效", none: "未连接", unused: "已不再使用" },
    hints: {
      connected: "你对该系统的调用将使用你的账号。",
      expired: "授权已失效。重新连接后才能继续使用相关工具。",
      none: "连接账号后即可使用该系统的工具。",
      unused: "你的工具已不再使用此连接。",
    },
    since: "连接时间",
    scopes: "权限",
    connect: "连接",
    reconnect: "重新连接",
    remove: "移除",
    removeTitle: (label) => `移除你与 ${label} 的连接？`,
    removeHint: "重新连接之前，你将无法使用相关工具；已批准的调用会一直等待，直到审批过期。",
    waiting: (count) => `有 ${count} 个已批准的调用将在你连接后执行。`,
    results: {
      connected: "账号已连接，可以回到助手继续了。",
      "signed-out": "你已完成登录，请在下方连接账号。",
      "other-user": "该链接是为其他用户生成的，未建立任何连接。",
      stale: "这次授权已被使用、已过期或不是你发起的，未建立连接。请在下方重新开始。",
      denied: "授权被拒绝，未建立连接。",
      failed: "对方系统未能完成授权。请重试；运维人员可在日志中查看原因。",
      unknown: "没有可供你连接的该系统。",
    },
    removed: "连接已移除。",
  },
};
