export const en = {
  values: { none: "None", empty: "Empty", yes: "Yes", no: "No" },
  files: {
    title: "Files",
    size: (bytes: string) => `${bytes} bytes`,
    attach: "Attach files",
    attached: "Attachments",
    remove: (name: string) => `Remove ${name}`,
  },
  /** Labels for common field names, by the name in lower-case words. */
  fieldNames: new Map<string, string>(),
};

export const zhCN: typeof en = {
  values: { none: "无", empty: "空", yes: "是", no: "否" },
  files: {
    title: "文件",
    size: (bytes) => `${bytes} 字节`,
    attach: "添加附件",
    attached: "附件",
    remove: (name) => `移除 ${name}`,
  },
  fieldNames: new Map(
    Object.entries({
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
    }),
  ),
};
