import { describe, expect, test } from "vitest";
import { describeCause, type Mask, maskNames, redact, redactFields, redactText } from "./redact.ts";

/** Made up, and put together here so that no scanner takes this file for a leak. */
const body = "A1b2C3d4".repeat(4);

describe("secrets", () => {
  /** What stands between « and » must go, and nothing else. */
  test.each([
    "at postgres://app:«hunter2»@db.internal:5432/main now",
    "https://app:«p@ss/w0rd»@corp.example/a@b",
    "app:«hunter2»@tcp(db:3306)/main",
    `Authorization: «Bearer ${body}» sent`,
    "curl -H 'Cookie: «sid=abc; lang=zh»' -u li:«hunter2» https://corp.example",
    `sent Bearer «${body}».`,
    `key «sk-${body}», «ghp_${body}»`,
    `«eyJ${body}.${body}.${body}»`,
    "Server=db;Password=«letmein»;Port=1",
    "A=1\r\nDB_PASSWORD=«postgres»\r\nSMTP_PASS=«a;b#c(d»\r\nPWD=/home/a\r\n",
    `GITHUB_TOKEN=«${body}»\nMAPS_KEY=«${body}»`,
    "db:\n  password: «letmein»\n  passphrase: «correct horse battery staple»\n",
    `db:\n  client_secret: |\n    «${body}»\n`,
    "spring.datasource.password=«Root.123»",
    '{"api_key": "«two words»", "id": 7}',
    "CLIENT_SECRET=«~Zb8t.X7d7M8yegq»\nDB_PASSWORD=«=7uvWNon.31fklbC»",
    `{"mch_id": "1900000109", "mch_key": "«${body}»", "apiV3Key": "«${body}»", "pay_key": "order-17"}`,
    '[{"name": "DB_PASSWORD", "value": "«letmein»"}]',
    'const password: string = "«my-secret-password»";',
    "define('DB_PASSWORD', '«hunter2»');",
    'os.environ["API_KEY"] = "«abc123»"',
    "mysqldump --password=«letmein» main",
    "https://corp.example/a?access_token=«abc123»&page=2",
    `https://corp.example/a?token=«${body}»`,
    "login user=li password=«hunter2»\n\tat com.corp.Login.run(Login.java:7)",
    "09:00 ERROR login password=«letmein»\n\tat com.corp.Login.run(Login.java:7)",
    "User(name=li, password=«hunter2»)",
    "09:00 DEBUG User(name=li, password=«letmein», age=3), not password: mismatch",
    "09:00 INFO connecting with password: «QwErTyZxCvBn» now",
    "db: { user: li, password: «letmein» }\ncache: {password: «swordfish», port: 1}\n",
    "db:\n  password:\n    «hunter2»\n  api_key: «p4ssw0rd_key»\n",
    `https://hooks.slack.com/services/T1/B1/«${body}»`,
    "密码：«hunter2»，请保管；初始密码为«123456»。",
    `«-----BEGIN PRIVATE KEY-----\n${body}\n-----END PRIVATE KEY-----» end`,
    `«-----BEGIN PRIVATE KEY-----\n${body}\n${body}» (cut)`,
    `the tail:\n«${body}${body}\r\n${body}${body}\r\nZg==\r\n-----END RSA PRIVATE KEY-----»\n`,
    `"«${body}\\n${body}\\nZg==\\n-----END PRIVATE KEY-----»\\n"`,
    `20-«${body}\n21-${body}\n22-==\n23:-----END OPENSSH PRIVATE KEY-----»`,
    `-«${body}\n-Zg==\n-=njUN\n------END PGP PRIVATE KEY BLOCK-----»`,
    `25\t«${body}\n26\t${body}\n27\t-----END PRIVATE KEY-----»`,
    `«-----BEGIN PRIVATE KEY-----\n${"09:00 INFO a.b.Keys - ".repeat(9)}${body}${body}\n-----END PRIVATE KEY-----»`,
    `?k=«-----BEGIN%20PRIVATE%20KEY-----%0A${body}%0A-----END%20PRIVATE%20KEY-----»`,
    `["-----BEGIN PRIVATE KEY-----", "«${body}»", "«Zg==»", "-----END PRIVATE KEY-----", "${body}"]`,
    `[["x-api-key", "«${body}»"], ["password", "email"], {"value": "«letmein»", "name": "DB_PASSWORD"}]`,
    `sent map[Authorization:[«Token ${body}»] Cookie:[«sid=${body}; a=1»] Accept:[*/*]]`,
    "a:\n  password: &db «hunter2»\nb:\n  password: !!str «123456»\nc:\n  password: «0xdeadbeef»\n",
    `api_keys:\n  - «${body}»\n  - «${body}x»\nhosts:\n  - ${body}\ntokens: ["«${body}»", "«${body}y»"]`,
    "DB_PASSWORD=«我爱你1314»\n",
    `using «glsa_${body}», «tskey-auth-${body}» and «csk_${body}»`,
    "<xml><password><![CDATA[«Abc12345x»]]></password><total><![CDATA[100]]></total></xml>",
    `<appsecret>\n  <![CDATA[«${body}»]]>\n</appsecret><pwd><![CDATA[«a<b]c&d=1»]]></pwd>`,
    '{"cvv2": "«123»", "cvc2": "«123»", "CVN2": "«１２３»", "cvn": "«1234»", "卡密": "«8K3D-92LA-77QX»"}',
    "CVN2=«123» 卡号：6222，卡密：«8K3D-92LA-77QX»",
    `{"session_key": "«${body}»", "encryptKey": "«${body}»", "sm4Key": "«${body}»", "3desKey": "«${body}»"}`,
    `alipay.encrypt-key=«${body}»`,
    `signing appid=wx1&body=a b&notify_url=https://corp.example/n&key=«${body}» done`,
    "支付密码：«１３５７９０»，密码＝«Abc12345»，登录密码　：　«135790»",
    "【支付密码】«135790»，[查询密码]«246802»",
    `支付密码（6位）：«135790»，API密钥(V3)：«${body}»`,
    "Password (6 digits): «135790»",
    '{"支付密码": "«１３５７９０»", "password": "«success»", "verify_password": "«Abc12345»", "pwd": "«1990-01-01»"}',
    "该文件需要密码：«Abc12345»，修改密码：«19900101»，登录口令：«88886666»",
    "2026-12-31 10:00:01|pay|user=u1|password=«Abc12345»|amount=99.00|status=FAILED",
    "u1|password=«Abc12345»|99.00|FAILED",
    "password=«Abc12345»&amount=99.00&order=A1",
    "password=«letmein»&id=1&n=2",
    "password:«Abc12345»|amount:99.00",
    "支付密码=«135790»&金额=99.00",
    "PASSWORD=«Abc12345»,ORDER_NO=A1",
    "sent password=«Abc12345»&address1=x to it",
    "GET /in?password=«Abc12345»|status=200",
    "10:00|cookie=«sid=abc; a=1»|status=200",
    "DB_PASSWORD=«x7&Kq=9z|b2»\npassword: «ab|cde&f1»\n",
    `MCH_KEY=«shop20261231000000000000000001»\nBIZ_KEY=«${body}»`,
  ])("%j", (marked) => {
    expect(redactText(marked.replace(/[«»]/g, ""))).toBe(marked.replace(/«[^»]*»/g, "[redacted]"));
  });

  test.each([
    "const token = await getToken();",
    "const password = utils$1.getSafeProp(auth, 'password') || '';",
    "const password = defaults$2;",
    "password: string",
    "BPF_FILDROP_PASS     = 0x0\nSYS_MEMFD_SECRET     = 447",
    'token = r"[-!#$%&*+.^_|~0-9a-zA-Z]+"',
    '{"Proxy-Authorization": "Basic <username>:<password>"} or client_secret="my-client-secret"',
    "fn open(password: &str, secrets: [SecretString; 2])\ntokens: [firstTokenOfLine1.text, rest]",
    "secrets:\n  - db_password\n  - postgres_root_password\n",
    "password=请输入6位密码",
    "  password: string;\n  apiKey?: Uint8Array;",
    'api_key = os.environ["K"]',
    "password = request.form.password",
    "connect(user=user, password=db_password)",
    "self.password = password",
    'password = input("Password: ")',
    'print("password: " + password + "!")',
    "password := cfg.Password\n",
    "pub password: Option<String>,",
    'type={shown ? "password" : "text"}',
    "DB_PASSWORD=$DB_PASSWORD\nAPI_KEY=\nCLIENT_SECRET=your-secret-here",
    // biome-ignore lint/suspicious/noTemplateCurlyInString: these are other languages' references
    "password: ${{ secrets.DB }}\nurl: postgres://app:${PASSWORD}@db/main\nAuthorization: `Bearer ${token}`",
    'if (pem.startsWith("-----BEGIN PRIVATE KEY-----")) return pem.endsWith("-----END PRIVATE KEY-----");',
    "java.lang.IllegalStateException: no token\n\tat com.corp.Auth.token(Auth.java:41)",
    '<Login :password="form.password" />',
    "API_KEY=<your key>\nPASSWORD=`cat secret.txt`",
    "UPDATE users SET password = :password",
    "Forgot password: click below",
    "conn(password=pw2, api_key=key_1)\nconst u = { apiKey: keyV2 };",
    "The file must finish with\n-----END PRIVATE KEY-----",
    "支付密码：请勿告诉他人。密码：6-20位",
    "Basic economy fares, payable to the Bearer immediately",
    "The task-management-dashboard-rollout is at risk",
    "postgres://db.internal:5432/main and http://localhost:4873/@scope/name",
    `https://b.s3.amazonaws.com/a.pdf?X-Amz-Credential=AKIA${"A1".repeat(8)}%2F1&X-Amz-Security-Token=${body}&X-Amz-Signature=${body}`,
    `https://corp.example/list?page_token=${body}`,
    "550e8400-e29b-41d4-a716-446655440000",
    '{"是否免密码": "Y", "需要密码": "N", "免密码": "1", "check_password": "success", "verify_password": "PASS"}',
    '[{"cvv": "M"}, {"cvc": "pass"}, {"cvv2": "MATCH"}, {"cvv": "not_provided"}]',
    "上次修改密码: 2026-11-02",
    "10:00:01 用户修改密码：2026-12-30 18:22，上次重置密码：2026年11月2日",
    "【修改密码】2026/11/02 【找回密码】APP，密码（必填）：6位数字",
    "BIZ_KEY=ORD20261231A000123456\nREDIS_LOCK_KEY=pay:lock:20261231A0001234",
    '{"淘口令": "￥AbC1d2EfG3h￥", "红包口令": "88886666", "session_key": "agent:main", "codes_key": "a1"}',
    `https://corp.example/file?${"a=1&".repeat(40)}key=${body}`,
    "password=&amount=99.00",
    "<password><![CDATA[]]></password><password><![CDATA[******]]></password>",
  ])("%j is ordinary text", (text) => {
    expect(redactText(text)).toBe(text);
  });

  test("business fields, schemas and labels are kept, as data and as JSON text", () => {
    const kept = {
      toToken: "USDC",
      coupon_token: "SPRING10",
      app_token: body,
      sku: "sk-2026-WINTER-JACKET-XL",
      authorization: "approved",
      cookie: "chocolate",
      nextPageToken: body,
      hasPassword: "yes please",
      files: [{ token: body, url: `https://corp.feishu.cn/docx/${body}` }, { token: "USDT" }],
      properties: { password: { type: "string" } },
      labels: [{ password: "Password" }, { password: "请输入密码" }, { password: "Must be at least 8 characters" }],
    };
    expect(redact(kept)).toEqual(kept);
    expect(redact(JSON.stringify(kept))).toBe(JSON.stringify(kept));
  });

  test("fields are hidden by name, and JSON text stays valid and keeps its layout and digits", () => {
    const hidden = { accessToken: "a", "X-Api-Key": "b", password: 1234, token: body, 密码: "d" };
    expect(Object.values(redact(hidden) as object)).toEqual(Array(5).fill("[redacted]"));
    expect(redactText('{ "id": 1234567890123456789,\n"password": 1234 }')).toBe(
      '{ "id": 1234567890123456789,\n"password": "[redacted]" }',
    );
  });

  test("an approver sees every argument that its name or the tool does not hide", () => {
    const shown = { fromToken: "USDC", toToken: body, token: body, note: `password=${body} sk-${body}` };
    expect(redactFields({ ...shown, password: "a", card: { pin: 1 } }, { hide: ["card.pin"] })).toEqual({
      ...shown,
      password: "[redacted]",
      card: { pin: "[redacted]" },
    });
  });

  test("a known credential is removed however the target echoes it", () => {
    const secret = 'plain "word"/42';
    const echoes = [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1), btoa(secret)];
    expect(redact({ echoes, [secret]: 1 }, { secrets: [secret] })).toEqual({
      echoes: Array(4).fill("[redacted]"),
      "[redacted]": 1,
    });
  });

  test("a cause keeps its chain and its code for the operator, and loses its secrets", () => {
    const cause = Object.assign(new Error("mysql://root:hunter2@db/main refused"), { code: "ECONNREFUSED" });
    const described = describeCause(new Error("query with opensesame failed", { cause }), ["opensesame"]);
    expect(described).toMatch(
      /^Error: query with \[redacted\] failed .*caused by Error: mysql:\/\/root:\[redacted\]@db\/main refused \(ECONNREFUSED/,
    );
  });
});

describe("masks", () => {
  test.each<[Mask, string, string]>([
    ["chinese-id", "身份证11010519491231002X。", "身份证**************002X。"],
    ["phone", "电话13800138000，+86 138 0013 8000", "电话*******8000，+** *** **** 8000"],
    ["email", "alice@corp.example", "a***@corp.example"],
    ["card", "4111 1111 1111 1111, order 4111111111111112", "**** **** **** 1111, order 4111111111111112"],
    ["iban", "DE89370400440532013000", "******************3000"],
    ["us-ssn", "078-05-1120", "***-**-1120"],
    ["ip", "from 192.0.2.7.", "from *.*.*.*."],
    [/EMP\d+/, "EMP1 and EMP2", "[masked] and [masked]"],
  ])("%s is masked only when asked for", (mask, text, masked) => {
    expect(redactText(text)).toBe(text);
    expect(redactText(text, { masks: [mask] })).toBe(masked);
  });

  test("a phone number is masked as a number too, and a time or an amount is not", () => {
    const rest = { at: 1767225600000, day: "2026-01-01 10:00:00", amount: 860.5 };
    expect(redact({ phone: 13800138000, ...rest }, { masks: maskNames })).toEqual({ phone: "*******8000", ...rest });
  });

  test("an unknown name is refused", () => {
    expect(() => redactText("x", { masks: ["mobile" as Mask] })).toThrow(/no mask "mobile"/);
  });
});

test.each([
  "a",
  "1",
  "a:",
  "://a",
  "eyJ",
  "sk-",
  "Bearer ",
  "a@",
  "\n at ",
  "token=",
  'password="',
  "<pwd><![CDATA[",
  "密码（",
  "&key=",
  "pwd=abc1|",
])("a long run of %j does not stall the patterns", (piece) => {
  const text = `${piece.repeat(200_000 / piece.length)}\npassword=hunter2`;
  expect(redactText(text, { masks: maskNames })).not.toContain("hunter2");
});
