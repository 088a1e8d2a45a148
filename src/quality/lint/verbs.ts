const words = (list: string): Set<string> => new Set(list.trim().split(/\s+/));

const reading = words(`get list read search find fetch retrieve lookup look query view show describe inspect browse
  count check calculate compute compare preview analyze analyse summarize summarise explain estimate convert translate
  think`);
const destroying = words(`delete remove destroy drop purge erase wipe truncate cancel revoke terminate kill overwrite
  refund reset deactivate disable ban`);
const changing = words(`create update add set put write send submit insert edit modify replace rename move merge upload
  publish approve reject transfer pay assign grant invite save upsert append deploy execute`);
/** Verbs that are seldom nouns, and so count anywhere in a name. */
const others = words(`accept allocate apply ask attach authenticate authorize buy calc choose clear clone close collect
  configure confirm connect crawl decline decode decrypt detect determine dismiss display do download enable encode encrypt
  enroll escalate evaluate extract follow forward generate identify initiate install invoke join leave load locate make
  manage navigate notify open parse pause perform predict prepare prioritize provision recommend reconcile redeem
  refresh register reimburse remind render renew reply reserve resolve restore resume retry run scrape select sell
  solve start stop subscribe suggest suspend sync take tell validate verify wait withdraw`);
/** Verbs that are nouns as often. They count only where a verb would stand. */
const alsoNouns =
  words(`answer archive backup block book build call change charge claim click comment commit complete copy
  credit debit deposit dispatch draft email exchange export file fill filter flag fork format handle hold import index
  issue label launch link lock log login mail map mark message monitor order pin ping place plan play post press print
  process pull purchase push quote raise rate record release report request return review roll route scan schedule
  share ship sign snooze sort split stage star switch tag test toggle track trigger turn type use visit vote watch`);
/** After one of these, the first word was a noun: `order_status`. */
const closingNouns = words("status info information data details detail history handler manager tool service api id");
const chineseVerb =
  /查|获取|搜索|读取|列出|创建|新建|添加|更新|修改|删除|发送|提交|取消|预[订定]|审批|批准|上传|下载|计算|生成|支付|退款|设置|导[入出]|撤[销回]|申请|转账/;

export function wordsOfName(name: string): string[] {
  return name
    .split(/[^\p{L}\p{N}]+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/u)
    .filter(Boolean)
    .map((word) => word.toLowerCase());
}

export type Action = "read" | "change" | "destroy";

/** What the first verb of a name or value says that it does. */
export function actionOf(name: string): Action | undefined {
  for (const word of wordsOfName(name)) {
    if (reading.has(word) || /^(?:查|获取|搜索|读取|列出)/.test(word)) return "read";
    if (destroying.has(word) || /^(?:删除|取消|清空|撤销|退款)/.test(word)) return "destroy";
    if (changing.has(word) || /^(?:创建|新建|添加|更新|修改|发送|提交)/.test(word)) return "change";
  }
  return undefined;
}

function isVerb(word: string): boolean {
  const stem = word.replace(/^(?:un|re|de)(?=...)/, "");
  const inLists = (each: string): boolean => [reading, destroying, changing, others].some((list) => list.has(each));
  return inLists(word) || (stem !== word && (inLists(stem) || alsoNouns.has(stem)));
}

export function hasVerb(name: string): boolean {
  if (/\p{sc=Han}/u.test(name)) return chineseVerb.test(name);
  if (wordsOfName(name).some(isVerb)) return true;
  const [first = "", ...rest] = wordsOfName(name.split(/\.|__|\/|_\d+_/).at(-1) as string);
  return (alsoNouns.has(first) || /...(?:ize|ify|ate)$/.test(first)) && !closingNouns.has(rest.at(-1) ?? "");
}
