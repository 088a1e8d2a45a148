export const en = {
  values: { none: "None" },
  files: {
    title: "Files",
    size: (bytes: string) => `${bytes} bytes`,
    attach: "Attach files",
    attached: "Attachments",
    remove: (name: string) => `Remove ${name}`,
  },
};

export const zhCN: typeof en = {
  values: { none: "无" },
  files: {
    title: "文件",
    size: (bytes) => `${bytes} 字节`,
    attach: "添加附件",
    attached: "附件",
    remove: (name) => `移除 ${name}`,
  },
};
