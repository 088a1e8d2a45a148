export const en = {
  demo: {
    title: "The model proposes. Countersign decides.",
    hint: "A company assistant with real tools. Choose a scene, and watch the company's own records.",
    scenes: "Scenes",
    switchTo: (name: string) => `Switch to ${name}`,
    backToChat: "Back to the chat",
    records: "Company records",
    recordsHint: "Read from the company's own database and mail server, not from Countersign.",
    expenses: "Expense claims",
    statuses: { draft: "Draft", submitted: "Submitted", closed: "Closed" },
    submitted: (count: number) => (count === 1 ? "Submitted once" : `Submitted ${count} times`),
    changes: "Changes made",
    noChanges: "Nothing has been changed.",
    actions: { drafted: "drafted", shared: "shared", submitted: "submitted", closed: "closed" },
    mailbox: "Mailbox",
    noMail: "No mail has arrived.",
  },
};

export const zhCN: typeof en = {
  demo: {
    title: "模型提议，Countersign 把关。",
    hint: "一个使用真实工具的公司助手。选一个场景，对照公司自己的记录。",
    scenes: "场景",
    switchTo: (name) => `切换为 ${name}`,
    backToChat: "回到对话",
    records: "公司记录",
    recordsHint: "直接读自公司的数据库和邮件服务器，不经过 Countersign。",
    expenses: "报销单",
    statuses: { draft: "草稿", submitted: "已提交", closed: "已关闭" },
    submitted: (count) => `已提交 ${count} 次`,
    changes: "变更记录",
    noChanges: "还没有任何变更。",
    actions: { drafted: "已起草", shared: "已共享", submitted: "已提交", closed: "已关闭" },
    mailbox: "邮箱",
    noMail: "还没有收到邮件。",
  },
};
