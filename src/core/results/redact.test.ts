import { describe, expect, test } from "vitest";
import { describeCause, type Mask, maskNames, redact, redactText } from "./redact.ts";

/** Made up, and put together here so that no scanner takes this file for a leak. */
const body = "A1b2C3d4".repeat(4);

describe("secrets", () => {
  test.each([
    ["at postgres://app:hunter2@db.internal:5432/main now", "at [redacted] now"],
    ["https://app:hunter2@corp.example/a", "https://[redacted]@corp.example/a"],
    [`Authorization: Bearer ${body}`, "Authorization: [redacted]"],
    [`sent Bearer ${body}.`, "sent Bearer [redacted]"],
    [`key sk-${body}, ghp_${body}`, "key [redacted], [redacted]"],
    [`eyJ${body}.${body}.${body}`, "[redacted]"],
    ["Server=db;Password=hunter2;Port=1", "Server=db;Password=[redacted];Port=1"],
    ['{"api_key": "two words", "id": 7}', '{"api_key": "[redacted]", "id": 7}'],
    ["https://corp.example/a?access_token=abc123&page=2", "https://corp.example/a?access_token=[redacted]&page=2"],
    ["密码：hunter2，请保管", "密码：[redacted]，请保管"],
    [`-----BEGIN PRIVATE KEY-----\n${body}\n-----END PRIVATE KEY----- end`, "[redacted] end"],
    ["Error: no\n    at run (/srv/app/db.js:10:5)\n    at /srv/app/a.js:1:1", "Error: no [stack trace removed]"],
  ])("%j", (text, clean) => {
    expect(redactText(text)).toBe(clean);
  });

  test.each([
    "Basic economy fares, payable to the Bearer immediately",
    "The task-management-dashboard-rollout is at risk",
    "Forgot your password? https://corp.example/reset?page_token=abc",
    "Meet\n  at 10:30 tomorrow",
    "Meet\n  at 10:30",
    "550e8400-e29b-41d4-a716-446655440000",
  ])("%j is ordinary text", (text) => {
    expect(redactText(text)).toBe(text);
  });

  test("fields are hidden by name, and those that a model needs are kept", () => {
    const kept = {
      nextPageToken: "abc",
      total_tokens: 7,
      token: "USDT",
      hasPassword: true,
      key: "PROJ-1",
      passenger: "Li",
    };
    const hidden = {
      accessToken: "a",
      "X-Api-Key": "b",
      db: { password: 1234 },
      credentials: { user: "c" },
      密码: "d",
    };
    expect(redact(kept)).toEqual(kept);
    expect(JSON.stringify(Object.values(redact(hidden) as object))).toBe(
      '["[redacted]","[redacted]",{"password":"[redacted]"},"[redacted]","[redacted]"]',
    );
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
      /^Error: query with \[redacted\] failed .*caused by Error: \[redacted\] refused \(ECONNREFUSED/,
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

test.each(["a", "1", "a:", "://a", "eyJ", "sk-", "Bearer ", "a@", "\n at ", "token="])(
  "a megabyte of %j does not stall the patterns",
  (piece) => {
    const text = `${piece.repeat(1_000_000 / piece.length)}\npassword=hunter2`;
    expect(redactText(text, { masks: maskNames })).not.toContain("hunter2");
  },
);
