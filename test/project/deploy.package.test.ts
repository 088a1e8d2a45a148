// No container engine or systemd runs here, so this runs the commands in their files, in a folder that stands for "/".
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { startPostgres } from "../support/postgres.ts";
import { read, root, run, scratchFolder } from "./project.fixture.ts";

const top = scratchFolder(tmpdir());
const rooted = (text) => text.replace(/(?<=^|[\s="-])\/(?=build|opt\/|etc\/|var\/)/g, `${top}/`);
const patiently = { timeout: 60_000, interval: 100 };
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local)/.test(name)),
);
const shell = (command, options) => run("sh", ["-c", command], { env, ...options });

const instructions = [...read("Dockerfile").matchAll(/^([A-Z]+) (.*)$/gm)].map(([, word, rest]) => [
  word,
  rooted(rest),
]);
const last = (wanted) => instructions.findLast(([word]) => word === wanted)[1];
const unit = [...read("deploy/countersign.service").matchAll(/^(\w+)=(.*)$/gm)].map(([, key, value]) => [
  key,
  rooted(value),
]);
const ofUnit = (wanted) => unit.flatMap(([key, value]) => (key === wanted ? value : []));

/** The files that .dockerignore lets through. */
async function copyContext(to) {
  const allowed = read(".dockerignore").match(/(?<=^!).*/gm);
  for (const file of (await run("git", ["ls-files", ...allowed])).trim().split("\n"))
    cpSync(join(root, file), join(to, file));
}

beforeAll(async () => {
  let cwd = top;
  for (const [word, rest] of instructions) {
    if (word === "WORKDIR") cwd = rest;
    mkdirSync(cwd, { recursive: true });
    // This machine has no "node" account.
    if (word === "RUN") await shell(rest.replace("-o node -g node ", ""), { cwd });
    if (word === "COPY" && rest === ". .") await copyContext(cwd);
    if (word === "COPY" && rest.startsWith("--from=build")) await shell(rest.replace("--from=build", "cp"), { cwd });
  }
}, 900_000);

/** Does what the manual says to: copies the config, and adds a key. */
async function configure(cwd, variables) {
  const file = join(cwd, "countersign.yaml");
  const printed = await shell(`${last("ENV")} countersign keys create ops --principal ops`, { cwd, env: variables });
  // Any free port, on loopback.
  const config = rooted(read("deploy/config/countersign.yaml")).replace("host: 0.0.0.0", "port: 0");
  writeFileSync(file, config + printed.slice(printed.indexOf("auth:")));
  return { file, headers: { authorization: `Bearer ${printed.match(/csk_\S+/)}` } };
}

async function start(command, options) {
  const child = spawn("sh", ["-c", command], options);
  const output = { text: "" };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output.text += chunk));
  onTestFinished(() => child.kill("SIGKILL"));
  await vi.waitFor(() => expect(output.text).toMatch(/^Console/m), patiently);
  return { child, output, url: output.text.match(/http:\/\/127.0.0.1:\d+/)[0] };
}

test("the image's command serves the console on PostgreSQL, with the Compose file's variables", async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const { environment } = parse(read("deploy/compose.yaml")).services.countersign;
  const values = {
    COUNTERSIGN_STORE: await postgres.createDatabase(),
    COUNTERSIGN_SECRET: "0123456789abcdef".repeat(4),
  };
  expect(Object.keys(environment)).toEqual(Object.keys(values));
  const options = { cwd: last("WORKDIR"), env: { ...env, ...values } };
  const { headers } = await configure(options.cwd, options.env);
  const command = [last("ENTRYPOINT"), last("CMD")].flatMap((words) => JSON.parse(words)).join(" ");
  const { child, url } = await start(`export ${last("ENV")}; exec ${command}`, options);

  const [program, ...probe] = JSON.parse(
    last("HEALTHCHECK")
      .replace(/^.*CMD /, "")
      .replace("http://127.0.0.1:8787", url),
  );
  await run(program, probe);
  expect(await (await fetch(`${url}/`)).text()).toContain("<script");
  const status = async () => (await fetch(`${url}/api/calls`, { headers })).status;
  expect(await status()).toBe(200);
  await shell(`${last("ENV")} countersign keys revoke ops`, options);
  await vi.waitFor(async () => expect(await status()).toBe(401), patiently);
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
  await expect(run(program, probe)).rejects.toThrow();
});

test("the unit's commands start, reload and stop a server on SQLite", async () => {
  const options = { cwd: ofUnit("WorkingDirectory")[0], env };
  const { file, headers } = await configure(options.cwd, env);
  const { child, output, url } = await start(`exec ${ofUnit("ExecStart")}`, options);
  expect(existsSync(join(top, "var/lib", ...ofUnit("StateDirectory"), "countersign.db"))).toBe(true);
  const reload = () =>
    shell(ofUnit("ExecReload").join(" && "), { ...options, env: { ...env, MAINPID: `${child.pid}` } });

  await reload();
  await vi.waitFor(() => expect(output.text).toContain("the config was reloaded"), patiently);
  const good = readFileSync(file, "utf8");
  appendFileSync(file, "stag: read\n");
  await expect(reload()).rejects.toThrow('Did you mean "stage"?');
  writeFileSync(file, good);
  expect((await fetch(`${url}/api/calls`, { headers })).status).toBe(200);
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
});
