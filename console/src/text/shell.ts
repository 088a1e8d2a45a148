export const en = {
  pages: {
    inbox: "Inbox",
    attention: "Needs attention",
    activity: "Activity",
    overview: "Overview",
    tools: "Tools",
    playground: "Playground",
    connections: "Connections",
  },
  shell: {
    skip: "Skip to content",
    navigation: "Pages",
    attentionTab: "Attention",
    account: "Account and settings",
    demoAccounts: "View as",
    signOut: "Sign out",
    theme: "Theme",
    themes: { system: "System theme", light: "Light theme", dark: "Dark theme" },
  },
  signIn: {
    title: "Sign in to Countersign",
    with: (provider: string) => `Continue with ${provider}`,
    again: (provider: string) => `Sign in again with ${provider}`,
    byLink:
      "Open the sign-in link that the server printed. Each link works once; an operator can make another with this command.",
    badLink: "That link has been used or has expired.",
    badProvider: "The sign-in did not succeed. Try again.",
  },
};

export const zhCN: typeof en = {
  pages: {
    inbox: "待审批",
    attention: "待处理",
    activity: "活动",
    overview: "概览",
    tools: "工具",
    playground: "试验台",
    connections: "账号连接",
  },
  shell: {
    skip: "跳到正文",
    navigation: "页面",
    attentionTab: "待处理",
    account: "账号与设置",
    demoAccounts: "切换身份",
    signOut: "退出登录",
    theme: "主题",
    themes: { system: "跟随系统", light: "浅色", dark: "深色" },
  },
  signIn: {
    title: "登录 Countersign",
    with: (provider) => `使用 ${provider} 登录`,
    again: (provider) => `使用 ${provider} 重新登录`,
    byLink: "请打开服务启动时打印的登录链接。每个链接只能使用一次，运维人员可以用下面的命令再生成一个。",
    badLink: "该链接已被使用或已过期。",
    badProvider: "登录未成功，请重试。",
  },
};
