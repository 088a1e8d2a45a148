export const en = {
  pages: {
    inbox: "Inbox",
    attention: "Needs attention",
    activity: "Activity",
    overview: "Overview",
    tools: "Tools",
    playground: "Playground",
    connections: "Connections",
    controls: "Controls",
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
    inDemo: "Each link works once. Press Enter in the terminal where the demo runs, and open the link that it prints.",
    whereToRun:
      "Run it beside the server's countersign.yaml, or add --config FILE or --store FILE. PRINCIPAL is the person's ID.",
    errors: {
      link: "That link has been used, has expired or was not copied whole.",
      person: "That link is for an ID that this server does not know.",
      provider: "The sign-in did not succeed. Try again.",
    },
    stillAs: (name: string) => `You are still signed in as ${name}.`,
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
    controls: "管控",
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
    inDemo: "每个链接只能使用一次。请在运行演示的终端里按回车，再打开它打印的链接。",
    whereToRun:
      "请在服务的 countersign.yaml 所在目录运行，或加上 --config FILE 或 --store FILE。PRINCIPAL 是登录人的 ID。",
    errors: {
      link: "该链接已被使用、已过期，或没有复制完整。",
      person: "该链接对应的 ID 在此服务中不存在。",
      provider: "登录未成功，请重试。",
    },
    stillAs: (name) => `你仍以 ${name} 的身份登录。`,
  },
};
