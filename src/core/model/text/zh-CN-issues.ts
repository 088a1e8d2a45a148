const typeNames: Record<string, string> = {
  string: "文本",
  number: "数字",
  integer: "整数",
  int: "整数",
  boolean: "是或否",
  array: "列表",
  object: "对象",
  null: "空值",
};
const formatNames: Record<string, string> = {
  email: "邮箱地址",
  "email address": "邮箱地址",
  uri: "网址",
  url: "网址",
  date: "日期",
  "iso date": "日期",
  "date-time": "日期和时间",
  "iso datetime": "日期和时间",
};
const comparisons: Record<string, string> = { ">=": "不能小于", ">": "须大于", "<=": "不能大于", "<": "须小于" };

function counted(isLeast: boolean, count: string, unit: string): string {
  return `${isLeast ? "至少" : "最多"} ${count} ${unit === "characters" ? "个字符" : "项"}`;
}

function typed(types: string): string {
  return `须为${types.replace(/\w+/g, (name) => typeNames[name] ?? name).replaceAll(" or ", "或")}`;
}

const rules: [english: RegExp, chinese: (...found: string[]) => string][] = [
  [/^Required, but missing\b|^Invalid input: expected \w+, received undefined$/, () => "必须填写"],
  [/^Unknown field\. Did you mean "(.*)"\?$/, (name) => `没有此字段，是否是指“${name}”`],
  [/^Unknown field\./, () => "没有此字段"],
  [/^Unrecognized keys?: (.*)$/, (names) => `没有字段 ${names}`],
  [/^(?:Invalid input: e|E)xpected (\w+(?: or \w+)*), (?:but got|received) /, typed],
  [/^(?:Invalid option: e|E)xpected one of (.*?)\.?$/, (choices) => `须为以下之一：${choices}`],
  [/^(?:Invalid input: e|E)xpected (".*"|[\d.-]*\d|true|false)\.?$/, (value) => `须为 ${value}`],
  [/^(?:Must be|Too \w+: expected \w+ to be) ([<>]=?) ?(\S*\d)\.?$/, (sign, bound) => `${comparisons[sign]} ${bound}`],
  [/^Must not have (fewer|more) than (\d+) (\w+)\.$/, (side, count, unit) => counted(side === "fewer", count, unit)],
  [
    /^Too (small|big): expected \w+ to have [<>]=(\d+) (\w+)$/,
    (side, count, unit) => counted(side === "small", count, unit),
  ],
  [/^(?:Must be|Invalid number: must be a) multiple of (\S*\d)\.?$/, (step) => `须为 ${step} 的整数倍`],
  [/^(?:Must|Invalid string: must) match pattern (.*?)\.?$/, (pattern) => `格式须符合 ${pattern}`],
  [
    /^(?:Must match format "|Invalid )(email address|email|ur[il]|(?:ISO )?date(?:-?time)?|uuid)(?:"\.)?$/i,
    (format) => `不是有效的${formatNames[format.toLowerCase()] ?? " UUID"}`,
  ],
  [/^Must not have duplicate items/, () => "不能有重复项"],
  [/^Invalid input$|^Must match (?:a schema in anyOf|exactly one schema in oneOf)\.$/, () => "取值无效"],
  [/^This number has too many digits/, () => "位数太多，请按文本填写"],
  [/^The undo needs this\.$/, () => "撤销时需要此项"],
];

/**
 * Standard Schema gives a fault only as a sentence, so the stock sentences of the runtime and of Zod are known by their
 * English. An author's own message is left as it was written.
 */
export function issueInChinese(message: string): string {
  for (const [english, chinese] of rules) {
    const found = english.exec(message);
    if (found) return chinese(...found.slice(1));
  }
  return message;
}
