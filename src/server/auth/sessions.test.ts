import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { fakeClock } from "../../quality/testing/index.ts";
import { clientOf, eventually, serve, temporaryFolder } from "../http/server.fixture.ts";
import { browser } from "./browser.fixture.ts";

async function signedIn({ listener, url }, principal) {
  const visitor = browser();
  await visitor.visit(await listener.signInLink(principal));
  return { ...visitor, ...(await visitor.page(url)) };
}

test("a link signs one browser in, once, and leads to its page", async () => {
  const { listener, url } = await serve();
  const link = await listener.signInLink("bob", { next: "/inbox/apr_1" });
  await fetch(link, { method: "HEAD" });
  const browsers = [browser(), browser(), browser()];
  const pages = await Promise.all(browsers.map((each) => each.step(link)));
  expect(pages.map(({ next }) => next).sort()).toEqual([
    `${url}/#/inbox/apr_1`,
    ...Array(2).fill(`${url}/#/sign-in?error=link&next=%2Finbox%2Fapr_1`),
  ]);
  const users = await Promise.all(browsers.map(async (each) => (await each.page(url)).session.user));
  expect(users.filter(Boolean)).toMatchObject([{ id: "bob", can: { approve: true, signOut: true } }]);
  await expect(listener.signInLink("ghost")).rejects.toThrow('no principal "ghost"');
});

test("the cookie is out of scripts' reach, and Secure behind HTTPS", async () => {
  const { listener, url } = await serve({ publicUrl: "https://approvals.example/ops" });
  const { headers, next } = await browser().step(await listener.signInLink("bob", { url, next: "//other.example" }));
  expect(headers.get("set-cookie")).toMatch(/^__Secure-.*; Path=\/ops; HttpOnly; Secure; SameSite=Lax$/);
  expect(new URL(next).origin).toBe("https://approvals.example");
});

test("links and sessions expire, and are then swept from the store", async () => {
  const clock = fakeClock();
  const server = await serve({ runtime: { clock }, auth: { sessionMs: 3_600_000 } });
  const bob = await signedIn(server, "bob");
  const link = await server.listener.signInLink("bob");
  await clock.jump(16 * 60_000);
  expect((await browser().step(link)).next).toContain("error=link");
  await bob.ok("GET api/approvals");
  await clock.jump(3_600_000);
  expect((await bob.send("GET api/approvals")).status).toBe(401);
  await eventually(async () => expect(await server.store.findRecords({ kind: "session", limit: 1 })).toEqual([]));
});

test("a cookie changes nothing without its own CSRF token", async () => {
  const server = await serve();
  const [bob, carol] = [await signedIn(server, "bob"), await signedIn(server, "carol")];
  const held = await server.as("alice").call("send_payment", { to: "x", amount: 500 });
  const approve = [`POST api/approvals/${held.approval.id}/approve`, { digest: held.approval.digest }];
  expect((await clientOf(server.url, { cookie: bob.cookie() }).send(...approve)).status).toBe(403);
  expect((await bob.send(...approve, { "x-csrf-token": carol.session.csrfToken })).status).toBe(403);
  expect((await bob.send(...approve, { origin: "https://other.example" })).status).toBe(403);
  expect((await bob.ok(`GET api/calls/${held.callId}`)).state).toBe("held");
  await bob.ok(...approve);
});

test("a session works on every node, and the store holds no token", async () => {
  const folder = temporaryFolder();
  const options = { file: join(folder, "shared.db"), publicUrl: "http://localhost:8787" };
  const [here, there] = [await serve(options), await serve(options)];
  const visitor = browser();
  await visitor.step(await here.listener.signInLink("bob", { url: there.url }));
  expect((await visitor.page(here.url)).session.user.id).toBe("bob");
  const token = visitor.cookie().split("=")[1];
  for (const file of readdirSync(folder)) expect(readFileSync(join(folder, file)).includes(token)).toBe(false);
});

test("signing out ends the session, and its open stream", async () => {
  const server = await serve();
  const alice = await signedIn(server, "alice");
  const stream = await alice.watch();
  await alice.ok("POST api/session/sign-out");
  expect((await alice.send("GET api/calls")).status).toBe(401);
  // A stream trusts its last check for a quarter of a second.
  await setTimeout(300);
  await server.as("alice").call("get_balance", {});
  await stream.ended;
  expect(stream.events).toMatchObject([{ type: "ready" }, { type: "problem", error: { code: "UNAUTHENTICATED" } }]);
});

test("a fresh sign-in meets a rule that asks for one", async () => {
  const bob = await signedIn(await serve(), "bob");
  const held = await bob.call("close_books", {});
  await bob.approve(held);
  expect((await bob.outcome(held)).status).toBe("succeeded");
});

test("a demonstration switches between its own people only", async () => {
  const server = await serve({ switchBetween: ["alice", "bob"] });
  const alice = await signedIn(server, "alice");
  expect(alice.session.people.map(({ name }) => name)).toEqual(["Alice", "Bob"]);
  const become = (client, principal) => client.send("POST api/session/switch", { principal });
  expect((await become(alice, "root")).status).toBe(403);
  expect((await become(await signedIn(server, "dave"), "bob")).status).toBe(403);
  expect((await become(server.as("alice"), "bob")).status).toBe(403);
  expect((await become(alice, "bob")).body.user.id).toBe("bob");
  expect((await alice.send("GET api/calls")).status).toBe(401);
});
