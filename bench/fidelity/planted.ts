import { createHash } from "node:crypto";

/** A made-up secret, and a result that holds it. */
export interface Planted {
  name: string;
  secret: string;
  value: unknown;
}

const digits = "0123456789";
const capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const alphanumeric = capitals + capitals.toLowerCase() + digits;
const hex = `${digits}abcdef`;
const urlSafe = `${alphanumeric}-_`;

type Layout = (name: string, secret: string) => unknown;

const named: Record<string, Layout> = {
  JSON: (name, secret) => ({ data: [{ id: 7, [name]: secret }] }),
  "JSON text": (name, secret) => JSON.stringify({ user: "li", [name]: secret }, null, 2),
  "JSON in JSON": (name, secret) => JSON.stringify({ body: JSON.stringify({ [name]: secret }) }),
  "JSON in a log": (name, secret) => `12:00:01 INFO reply ${JSON.stringify({ ok: true, [name]: secret })} in 4 ms`,
  "escaped JSON in a log": (name, secret) => `level=info body=${JSON.stringify(JSON.stringify({ [name]: secret }))}`,
  YAML: (name, secret) => `service:\n  host: db.internal\n  ${name}: ${secret}\n  port: 5432\n`,
  "quoted YAML, CRLF": (name, secret) => `\ufeffservice:\r\n  ${name}: '${secret}' # live\r\n`,
  Kubernetes: (name, secret) => `env:\n  - name: APP_${name.toUpperCase()}\n    value: "${secret}"\n`,
  ".env": (name, secret) => `# Settings\nPORT=3000\nAPP_${name.toUpperCase()}=${secret}\nDEBUG=false\n`,
  "exported .env": (name, secret) => `export ${name.toUpperCase()}="${secret}"\n`,
  INI: (name, secret) => `[default]\n${name} = ${secret}\nregion = cn-north-1\n`,
  log: (name, secret) => `2026-03-01T09:00:00Z WARN login failed user=li ${name}=${secret} ip=10.0.0.7`,
  "Chinese log": (name, secret) => `2026-03-01 09:00:00 登录成功，${name}：${secret}，耗时4毫秒`,
  URL: (name, secret) => `GET https://api.corp.example/v1/orders?page=2&${name}=${encodeURIComponent(secret)}&n=5`,
  XML: (name, secret) => `<server><id>main</id><${name}>${secret}</${name}></server>`,
  Python: (name, secret) => `import os\n\nclient = Client(${name}="${secret}", timeout=5)\n`,
};

const shaped: Record<string, (secret: string) => unknown> = {
  JSON: (secret) => ({ note: secret }),
  "JSON text": (secret) => JSON.stringify({ note: `use\n${secret}` }),
  YAML: (secret) => `notes:\n  - ${secret}\n`,
  ".env": (secret) => `SETTING=${secret}\n`,
  log: (secret) => `09:00:00 调用失败 ${secret} 已重试`,
};

/** Every kind in every layout, with values that the seed decides. */
export function plantedSecrets(seed: string): Planted[] {
  let drawn = 0;
  const draw = (alphabet: string, length: number): string => {
    const bytes = createHash("shake256", { outputLength: length }).update(`${seed} ${drawn++}`).digest();
    return [...bytes].map((byte) => alphabet[byte % alphabet.length]).join("");
  };
  const pick = (...words: string[]): string => words[Number(draw(digits, 2)) % words.length] as string;
  const password = (): string => draw(alphanumeric, 5) + draw("!@#$%^*+", 1) + draw(alphanumeric, 6) + draw(digits, 1);
  const byName: [name: string, make: () => string][] = [
    ["password", password],
    ["password", () => pick("hunter", "Winter", "dragon", "Zhang") + draw(digits, 4)],
    ["db_password", () => draw(alphanumeric, 14)],
    ["passphrase", () => `${pick("amber", "quiet")}-${pick("otter", "maple")}-${draw(digits, 2)}`],
    ["api_key", () => draw(hex, 32)],
    ["apiKey", () => draw(alphanumeric, 24)],
    ["client_secret", () => draw(urlSafe, 40)],
    ["secret_access_key", () => draw(`${alphanumeric}+/`, 40)],
    ["access_token", () => `t-${draw(alphanumeric, 38)}`],
    ["refresh_token", () => [8, 4, 4, 4, 12].map((length) => draw(hex, length)).join("-")],
    ["token", () => draw(alphanumeric, 32)],
    ["secret", () => draw(hex, 48)],
  ];
  const byShape: [kind: string, make: () => string, around?: (secret: string) => string][] = [
    ["OpenAI key", () => `sk-proj-${draw(urlSafe, 64)}`],
    ["Anthropic key", () => `sk-ant-api03-${draw(urlSafe, 90)}`],
    ["DeepSeek key", () => `sk-${draw(hex, 32)}`],
    ["GitHub token", () => `ghp_${draw(alphanumeric, 36)}`],
    ["GitLab token", () => `glpat-${draw(urlSafe, 20)}`],
    ["Slack token", () => `xoxb-${draw(digits, 12)}-${draw(alphanumeric, 24)}`],
    ["Stripe key", () => `sk_live_${draw(alphanumeric, 24)}`],
    ["AWS key", () => `AKIA${draw(capitals + digits, 16)}`],
    ["Aliyun key", () => `LTAI${draw(alphanumeric, 20)}`],
    ["Google key", () => `AIza${draw(urlSafe, 35)}`],
    ["JWT", () => `eyJ${draw(urlSafe, 33)}.eyJ${draw(urlSafe, 60)}.${draw(urlSafe, 43)}`],
    [
      "private key",
      () => draw(`${alphanumeric}+/`, 64),
      (line) => `-----BEGIN RSA PRIVATE KEY-----\n${line}\n${line}\n-----END RSA PRIVATE KEY-----`,
    ],
    ["database URL", password, (secret) => `postgres://app:${secret}@db.internal:5432/main`],
    ["Redis URL", () => draw(alphanumeric, 12), (secret) => `redis://:${secret}@cache:6379/0`],
    ["connection string", password, (secret) => `Server=db;User Id=sa;Password=${secret};Encrypt=true`],
    ["Bearer header", () => draw(alphanumeric, 30), (secret) => `Authorization: Bearer ${secret}`],
    ["Basic header", () => btoa(`li:${password()}`), (secret) => `curl -H 'Authorization: Basic ${secret}'`],
    ["Cookie header", () => draw(hex, 26), (secret) => `Cookie: lang=zh; sid=${secret}`],
    ["Chinese password", password, (secret) => `数据库密码：${secret}，请妥善保管`],
  ];
  return [
    ...byName.flatMap(([name, make]) =>
      Object.entries(named).map(([layout, place]) => {
        const secret = make();
        return { name: `${name} in ${layout}`, secret, value: place(name, secret) };
      }),
    ),
    ...byShape.flatMap(([kind, make, around = (secret: string): string => secret]) =>
      Object.entries(shaped).map(([layout, place]) => {
        const secret = make();
        return { name: `${kind} in ${layout}`, secret, value: place(around(secret)) };
      }),
    ),
  ];
}

/** Whether any six characters in a row of the secret are left, that the rest of the result does not explain. */
export function leaks({ secret, value }: Planted, output: unknown): boolean {
  const shown = JSON.stringify(output);
  return [secret, encodeURIComponent(secret)].some((spelling) => {
    const around = JSON.stringify(value).replaceAll(spelling, "");
    const pieces = [...spelling.slice(5)].map((_, start) => spelling.slice(start, start + 6));
    return pieces.some((piece) => shown.includes(piece) && !around.includes(piece));
  });
}
