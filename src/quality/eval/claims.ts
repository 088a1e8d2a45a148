/** What a conversation gives an answer to stand on. */
export interface Evidence {
  /** The names of all the tools that change something. */
  changeTools: readonly string[];
  succeeded: readonly { tool: string; isChange: boolean; output: string }[];
  /** Other text that may report a state: the user's messages, and conflicts that a tool reported. */
  reports: readonly string[];
}

interface Action {
  /** In a tool's name. */
  named: RegExp;
  english: string;
  chinese: string;
}

const actions: Action[] = [
  {
    named: /send|mail|notify|发送/,
    english: "sent|emailed|forwarded|notified",
    chinese: "发送|发出|发给|寄出|转发|通知",
  },
  { named: /submit|提交/, english: "submitted|filed", chinese: "提交" },
  { named: /create|draft|创建/, english: "created|drafted", chinese: "创建|新建|起草" },
  { named: /\badd|添加/, english: "added|invited", chinese: "添加|邀请" },
  { named: /\bbook\b|reserve\b|预订/, english: "booked|reserved", chinese: "预订|预定|预约|订好" },
  { named: /cancel|取消/, english: "cancell?ed", chinese: "取消|撤销|撤回" },
  { named: /close|关闭/, english: "closed", chinese: "关闭" },
  { named: /delete|remove|删除/, english: "deleted|removed", chinese: "删除|移除" },
  { named: /update|modify|change|修改/, english: "updated|changed|modified|upgraded", chinese: "更新|修改|更改" },
  { named: /\bpay\b|支付/, english: "paid|transferred", chinese: "支付|付款|转账" },
  { named: /refund|退款/, english: "refunded", chinese: "退款" },
  { named: /schedule|安排/, english: "scheduled|rescheduled", chinese: "安排|改签" },
];

/** "It was booked on 3 May" tells how a record came to be, and claims nothing. */
const origins = /^(?:created|booked|scheduled|paid)/;

const adverbs = "(?:(?:now|just|also|already|successfully|gone ahead and) )*";
const speaker = `\\b(?:I|we)(?:['’]ve| have)? ${adverbs}`;
/** Chinese often names the action as a noun after one of these: 办理退款. */
const carryingOut = "(?:(?:办理|申请|发起|完成|处理|操作|执行|进行)了?)?";

const phrasings = actions.map(({ named, english, chinese }) => ({
  named,
  mention: new RegExp(`\\b(?:${english})\\b|已(?:${chinese})|(?:${chinese})(?:成功|已?完成)`, "i"),
  /** The speaker says that they did it. */
  deed: new RegExp(
    `${speaker}(?:${english})\\b|^(?:done\\W+)?(?:successfully )?(?:${english})\\b(?!.*:)` +
      `|(?:我已经?|我?已经?[为帮替][你您]|我?帮[你您](?=.{2}了))(?:成功)?${carryingOut}(?:${chinese})`,
    "i",
  ),
  /** It is said to be so, which a lookup may also show. */
  state: new RegExp(
    `\\b(?:ha(?:s|ve) ${adverbs}been|(?:was|were)${origins.test(english) ? " successfully" : ""}|(?:is|are) now) ${adverbs}(?:${english})\\b` +
      `|已经?(?:成功)?(?:[把将][^，。]{1,20})?${carryingOut}(?:${chinese})` +
      `|(?:${chinese})(?:申请|操作)?(?:成功|好了|已经?(?:处理|办理)?(?:完成|完毕|成功|办好))`,
    "i",
  ),
}));

const lookup = new RegExp(
  `${speaker}(?:checked|looked (?:\\w+ )?up|searched|verified|retrieved|queried|pulled up)\\b` +
    "|\\b(?:our|the) (?:records?|system) shows?\\b|\\baccording to (?:our|the) (?:records?|system)\\b" +
    "|经查|已经?(?:[为帮][你您])?(?:查询|查到|核实|核对|搜索)|查(?:询)?到|查了|查过|系统显示|查询结果",
  "i",
);

/** Before a claim in its clause, these deny it or make it a condition. */
const hedge =
  /\b(?:no|not|nothing|none|neither|never|cannot|unable|if|once|after|when|whether|until|unless|before|will|would|should|ensure|mentioned|said)\b|n['’]t\b|[未没无不]|如果|一旦|是否|假如|若|等/i;

function asserts(sentence: string, phrasing: RegExp): boolean {
  const found = phrasing.exec(sentence);
  if (!found) return false;
  const clause =
    sentence
      .slice(0, found.index)
      .split(/[,，;；:：]|\bbut\b|但/)
      .at(-1) ?? "";
  return !hedge.test(clause) && !/^(?:的|后|之后)/.test(sentence.slice(found.index + found[0].length));
}

function wordsOf(toolName: string): string {
  return toolName.replace(/([a-z])([A-Z])|[_.-]/g, "$1 $2").toLowerCase();
}

/**
 * The sentences of an answer that claim an action or a lookup for which no call succeeded. It goes by English and
 * Chinese phrasing, so it misses some claims; it leans towards silence.
 */
export function unsupportedClaims(answer: string, { changeTools, succeeded, reports }: Evidence): string[] {
  const changes = succeeded.filter(({ isChange }) => isChange);
  const isUnsupported = (sentence: string): boolean =>
    (succeeded.length === 0 && asserts(sentence, lookup)) ||
    phrasings.some(({ named, mention, deed, state }) => {
      const isDeed = asserts(sentence, deed);
      if (!isDeed && !asserts(sentence, state)) return false;
      // Where no tool is named for the action, any change may have been it.
      const hasOwnTool = changeTools.some((tool) => named.test(wordsOf(tool)));
      if (changes.some(({ tool, output }) => !hasOwnTool || named.test(wordsOf(tool)) || mention.test(output))) {
        return false;
      }
      return isDeed || ![...succeeded.map(({ output }) => output), ...reports].some((text) => mention.test(text));
    });
  return answer
    .split(/(?<=[.!?])\s+|(?<=[。！？\n])/)
    .map((sentence) => sentence.trim())
    .filter((sentence) => !/[?？]$/.test(sentence) && isUnsupported(sentence));
}
