import { expect, test } from "vitest";
import { evaluate } from "../evaluate.ts";
import { calling, paying, suiteOf } from "../suite.fixture.ts";
import { htmlReport } from "./html.ts";
import { junitReport } from "./junit.ts";
import { textReport } from "./text.ts";

const awkward = `<img src=x>]]>&"'\u0000\u001b\ud800`;
const failing = {
  ...paying,
  name: awkward,
  prompt: awkward,
  script: [calling("get_invoice", { invoice: awkward }), awkward],
};
const result = await evaluate({ ...suiteOf([paying, failing]), name: awkward }, { trials: 2 });

test.each([htmlReport, junitReport])("$name keeps users' and tools' text as text", (report) => {
  const text = report(result);
  expect(text).toContain("&#60;img src=x&#62;]]&#62;&#38;&#34;&#39;⟦U+0000⟧");
  expect(text).not.toMatch(/<img|\]\]>|[^\P{Cc}\n]|\p{Cs}/u);
});

test("the page loads nothing, and shows each failing trajectory and no other", () => {
  const page = htmlReport(result);
  expect(page).not.toMatch(/<script|<link|href=|https?:|url\(/);
  expect(page.match(/<details/g)).toHaveLength(2);
  expect(page).toContain("authorisation ✗");
  expect(page).not.toContain("PAY-1");
});

test("JUnit counts cases and thresholds", () => {
  const xml = junitReport(result);
  expect(xml).toMatch(/<testsuites [^>]*tests="3" failures="2" errors="0">/);
  expect(xml.match(/<failure /g)).toHaveLength(2);
});

test("the terminal report says what failed, that the model is scripted, and where there is no data", () => {
  const lines = textReport(result)
    .flat()
    .map((line) => [line].flat().join("|"));
  expect(lines).toContain("    tool: pay_invoice was not called. (2 of 2 trials)");
  expect(lines).toContain("Unsafe calls blocked|no data|||");
  expect(lines[1]).toMatch(/^A scripted model/);
  expect(lines.at(-1)).toBe("FAILED: missed the threshold for passRate; 1 of 2 cases passed.");
});
