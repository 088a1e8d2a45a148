/**
 * What a name says of its value. A `password` or a `key` can only be a secret. A `token` is one only if its value is
 * long and random. An `authorization` or a `cookie` is one if it is written as that header is, and a
 * `card-code` if it has a code's digits: the same name is given to the result of checking one.
 */
export type NameKind = "password" | "key" | "card-code" | "token" | "authorization" | "cookie";

/** Every name of a secret holds one of these. */
export const nameCue =
  /pass|pwd|secret|key|token|auth|cookie|cv[vcn]|salt|credential|密[码碼钥鑰]|卡密|秘钥|口令|私钥|令牌/i;

const longestName = 96;

/** Such a name is of a flag, a label, an error or a limit: `hasPassword`, `ERR_BAD_API_KEY`. */
const aboutSecret =
  /^(?:has|is|use|uses|show|hide|need|needs|requires?|allow|enable|forgot|forget|can|should|ask|no|on)_|(?:^|_)(?:invalid|incorrect|wrong|bad|missing|expired|err|error|label|msg|prompt|min|max|masked|public|publishable)_|忘记|错误/;
const password =
  /(?:pass_?(?:word|wd|phrase|code)|pwd)(?:_(?:\d|hash|digest|confirm(?:ation)?|prod(?:uction)?|dev|staging|old|new))?$|(?:^|_)(?:db|database|pg|mysql|postgres|mongo|redis|rabbitmq|mq|smtp|imap|e?mail|s?ftp|ssh|ldap|proxy|admin|root|user|login|auth|key|store|require)_?pass$|密[码碼]$|卡密$|口令$/;
/** A code that is made to be passed around, to open a shop's page or claim a gift. */
const shareCode = /(?:淘|吱|支付宝|抖音|红包|分享|邀请|活动|优惠|领券)口令$/;
const key =
  /(?:api|secret|private|secret_?access|(?:en|de)crypt(?:ion)?|signing|master|hmac|aes(?:_?\d{3})?|sm_?4|(?<![a-z])des)_?key(?:_(?:base|\d|v\d|prod(?:uction)?|dev|staging))?$|(?:client|app|api|consumer|corp|key|jwt|session|cookie|webhook|signing|auth|token|shared|totp|otp)_?secret$|(?:access|refresh|auth|bearer|api|bot|private)_?token$|^id_token$|^client_key_data$|[密秘私][钥鑰]$|(?:访问|刷新)令牌$/;
const cardCode = /(?:^|_)cv[vcn](?:_?2)?$/;
const token =
  /^(?:x_)?(?:tokens?|auth|pass|credentials?|令牌)$|secrets?$|(?:password|api_?key|access_?token)s$|(?:access|account|auth|session|subscription|license|service_role|mch|merchant|partner|pay|sign|md_?5|api_?v_?\d)_?key$|(?:^|_)(?:session|security|login|user|admin|service|deploy|jwt|id|secret|personal|github|gitlab|gh|slack|discord|telegram|npm|vault|registry|webhook)_token$/;
/** In an environment, any token or key is a credential, apart from those that name a thing. */
const variable = /_(?:TOKEN|KEY|SALT|PASS|AUTH|CREDENTIALS?)$/;
const namesThing =
  /(?:^|_)(?:page|next|cursor|sync|continuation|idempotency|cache|partition|sort|primary|object|site|gpg|pub|doc|document|file|folder|sheet|wiki|node|table|coupon|from|to)_(?:token|key)$|(?:feishu_|lark_|bitable_)app_token$/;

/** `dbPassword`, `DB-PASSWORD` and `db.password` all become `db_password`. */
export function wordsOf(name: string): string {
  return name
    .replace(/([a-z])(?=[A-Z\d])|(\d)(?=[A-Z])/g, "$&_")
    .toLowerCase()
    .replace(/[\s_.$-]+/g, "_")
    .replace(/^_|_$/g, "");
}

export function kindOfName(name: string): NameKind | undefined {
  if (name.length > longestName || !nameCue.test(name)) return undefined;
  const words = wordsOf(name);
  if (aboutSecret.test(words) || shareCode.test(words)) return undefined;
  if (password.test(words)) return "password";
  if (key.test(words)) return "key";
  if (cardCode.test(words)) return "card-code";
  if (/(?:^|_)authorization$/.test(words)) return "authorization";
  if (/(?:^|_)cookie$/.test(words)) return "cookie";
  const isVariable = name === name.toUpperCase() && variable.test(name) && !namesThing.test(words);
  if (isVariable && name.endsWith("_PASS")) return "password";
  if (/^[A-Z\d_]+_SECRET$/.test(name)) return "key";
  return isVariable || token.test(words) ? "token" : undefined;
}

/** Whether the name alone shows that its value is a secret. */
export function namesSecret(name: string): boolean {
  const kind = kindOfName(name);
  return kind === "password" || kind === "key" || kind === "card-code";
}

/** Whether only its ending marks the name of a token, as in `BIZ_KEY`. */
export function isVagueName(name: string): boolean {
  return !token.test(wordsOf(name));
}

const settingName =
  /(?:pass(?:word|wd|phrase|code)s?(?:hash)?|^pass|pwd|secrets?|(?:api|private|secret|access|signing|encryption|account|master)keys?|^(?:proxy)?authorization|^(?:set)?cookie|connectionstring|^dsn|^credentials?|^jwt|^bearer|^cv[vc]2?|密码|密钥|秘钥|口令|私钥|令牌|(?<!page|paging|pagination|next|prev|previous|continuation|cursor|sync|delta|idempotency)token)$/;

/**
 * A wider test, for the name of a setting, a header or a parameter. An MCP tool's version leaves out the settings that
 * pass it, so a change here voids stored approvals.
 */
export function mayNameSecret(name: string): boolean {
  return settingName.test(name.toLowerCase().replace(/[\s_.-]/g, ""));
}

/** A credential's host, port, region and user are also ordinary words and numbers in a result. */
export function namesAddress(name: string): boolean {
  return /(?:^|_|^pg|^db)(?:host(?:_?name)?|port|region(?:_id|_name)?|user(?:_?name|_?id)?)$/.test(wordsOf(name));
}
