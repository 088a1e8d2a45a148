import { expect, test } from "vitest";
import { parse } from "yaml";
import { z } from "zod";
import { authSettings } from "../auth/settings.ts";
import { chatSettings } from "../chat/settings.ts";
import { notifySettings } from "../notify/settings.ts";
import { blocksIn, manual, pageOf } from "./docs.fixture.ts";
import { routes } from "./router.ts";
import { serverSettings } from "./settings.ts";

test("the manual names every route, and no other", () => {
  const named = new Set(manual.match(/(?<=`)(GET|POST) \/[^`]+/g));
  expect([...named].sort()).toEqual(routes.map(({ method, path }) => `${method} ${path}`).sort());
});

test.each(blocksIn("yaml", manual + pageOf("chat")))("the manual's config %# is valid", (block) => {
  const filled = block
    .replaceAll("sha256:…", `sha256:${"0".repeat(64)}`)
    .replace(/\$\{SLACK_BOT_TOKEN}/, "xoxb-1")
    .replace(/\$\{SLACK_APP_TOKEN}/, "xapp-1")
    .replace(/\$\{SMTP_URL}/, "smtp://mail.example.com")
    .replace(/\$\{\w+}/g, "https://example.com/filled-in");
  const sections = z
    .strictObject({ server: serverSettings, auth: authSettings, notify: notifySettings, chat: chatSettings })
    .partial();
  expect(sections.safeParse(parse(filled)).error).toBeUndefined();
});
