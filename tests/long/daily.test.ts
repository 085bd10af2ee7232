import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { packTarball } from "../../dist/automation/tarball.js";
import { Calendar } from "../../dist/service/api/calendar.js";
import { CLOUD_KEY, startAutomationService } from "../support/automation-service.ts";
import { assay, CHECKOUT, expectBlocked, folder, freePort, write } from "../support/cli.ts";
import { deployment, until } from "../support/deployment.ts";
import { commit, realRepository } from "../support/repositories.ts";
import { smallBundle } from "../support/runs.ts";

const calendar = new Calendar();

const bundle = smallBundle(["WS-REPLAY-001", "LEGACY-EVENTS-001"]);
let [it, cloud, repository, service, id] = [];

const automation = (...args) => it.operate("automation", ...args, "--json");
const deploy = () => automation("deploy", "--cloud", cloud.url, "--controller", it.url, ...it.trust);
const lastRun = async () => (await cloud.api("GET", `/${id}/runs`)).runs[0];
const conclusions = (sha, name) => it.hub.on(sha, name).map(({ conclusion }) => conclusion);

/** What someone with the account's key can do. */
async function rewrite(program) {
  const tarball = await packTarball(Buffer.from(program), bundle, {});
  const { tarball_path } = await cloud.api("POST", "/uploads?name=mine", tarball);
  await cloud.api("PATCH", `/${id}`, { tarball_path });
}

beforeAll(async () => {
  const [tls, port, publicPort] = [folder(), await freePort(), await freePort()];
  const certificate =
    "req -x509 -newkey ed25519 -nodes -keyout tls.key -out tls.crt -subj /CN=proxy -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", certificate.split(" "), { cwd: tls, stdio: "pipe" });
  repository = await realRepository("1.58.2", "2026-10-27T00:00:00Z");
  // The package index may need this machine's own certificates too.
  const own = process.env.NODE_EXTRA_CA_CERTS;
  const trusted = [join(tls, "tls.crt"), ...(own ? [own] : [])].map((path) => readFileSync(path, "utf8")).join("");
  const trusting = { NODE_EXTRA_CA_CERTS: write(join(tls, "trusted.crt"), trusted) };
  const env = { ...trusting, OPENHANDS_API_KEY: CLOUD_KEY };
  it = await deployment(repository.root, bundle, { env, port, publicUrl: `https://127.0.0.1:${publicPort}` });
  const proxy = join(CHECKOUT, "tests/support/https-proxy.mjs");
  await it.launch([process.execPath, proxy, "127.0.0.1", port, publicPort], { cwd: tls });
  await vi.waitUntil(() => existsSync(join(tls, "proxy.ready")), { timeout: 60_000 });
  service = await it.serve();
  await it.follow();
  cloud = await startAutomationService(it.launch, trusting);
});
afterAll(async () => {
  await it.close();
  expect(it.hub.refused).toEqual([]);
});

test("deploying starts disabled, and is repeatable", async () => {
  const first = await deploy();
  expect([first.status, first.json.changes]).toEqual([0, []]);
  ({ id } = first.json.deployment);
  const stored = await cloud.api("GET", `/${id}`);
  expect(stored).toMatchObject({ enabled: false, trigger: { schedule: "0 9 * * *", timezone: "Europe/Stockholm" } });
  expect((await deploy()).json).toEqual(first.json);
  expect(await cloud.api("GET", "")).toEqual({ automations: [stored], total: 1 });
});

test("the service's own scheduler agrees on 09:00 around both clock changes", async () => {
  const { trigger } = await cloud.api("GET", `/${id}`);
  const times = ["03-27", "03-28", "03-29", "10-30", "10-31", "11-01"].flatMap((day) =>
    ["00:30", "06:59", "07:01", "07:59", "08:01", "12:00"].map((time) => `2027-${day}T${time}:00+00:00`),
  );
  const theirs = cloud.python(`from datetime import datetime, timezone
from openhands.automation.utils.cron import get_prev_fire_time
for time in ${JSON.stringify(times)}:
    due = get_prev_fire_time("${trigger.schedule}", "${trigger.timezone}", datetime.fromisoformat(time))
    print(int(due.replace(tzinfo=due.tzinfo or timezone.utc).timestamp() * 1000))`);
  expect(theirs.trim().split("\n").map(Number)).toEqual(times.map((time) => calendar.dayStartAt(Date.parse(time))));
});

test("doctor finds the missing secret, then rehearses the whole way and posts nothing", async () => {
  const doctor = () => it.operate("doctor", ...it.trust, "--deployment", "deployment.json", ...it.hub.flags, "--json");
  expect((await doctor()).json.checks.filter(({ result }) => result !== "ok")).toMatchObject([
    { name: "run", detail: expect.stringContaining("no secret ASSAY_CLAIM_TOKEN") },
  ]);
  await cloud.setSecret("ASSAY_CLAIM_TOKEN", it.token("claim"));
  const { json } = await doctor();
  expect(json.checks.filter(({ result }) => result !== "ok")).toEqual([]);
  expect(json.checks.map(({ name }) => name).join()).toBe(
    "controller,approval,gateway,automation,run,github,publisher",
  );
  expect(it.hub.checks).toEqual([]);
});

test("the schedule fires, and a commit of the real server gets a green check", async () => {
  await automation("enable");
  cloud.turnBack();
  await until(() => conclusions(repository.commit, "assay daily")).toEqual(["success"]);
  expect(conclusions(repository.commit)).toEqual(["success"]);
  await until(lastRun).toMatchObject({ status: "COMPLETED", trigger_source: "cron" });
  const [, archive] = /sha256 (\w{64})/.exec((await lastRun()).current_phase);
  expect(it.hub.on(repository.commit)[0].output.summary).toContain(archive);
});

test("a faulty commit gets a red check and a notice, though the automation's run has completed", async () => {
  const path = "openhands-agent-server/openhands/agent_server/sockets.py";
  const source = readFileSync(join(repository.root, path), "utf8");
  const faulty = commit(repository.root, {
    [path]: source.replace(/( +await _send_event\(event, websocket\)\n)(?= +elif)/, "$1$1"),
  });
  await service.says(`${faulty} is built`);
  const { status, json } = await automation("dispatch");
  expect([status, json.source.commit]).toEqual([1, faulty]);
  await until(() => it.hub.notices.length).toBe(1);
  expect(it.hub.on(faulty)).toMatchObject([
    { conclusion: "failure", output: { summary: expect.stringContaining("LEGACY-EVENTS-001/resends-history") } },
  ]);
  expect(it.hub.notices[0].text).toContain(`Report: ${it.hub.on(faulty)[0].details_url}\n1 commit since the last pass`);
  await until(lastRun).toMatchObject({ status: "COMPLETED", trigger_source: "manual" });
});

test("status reports an automation that was rewritten or switched off, and neither can make a pass", async () => {
  await rewrite(`const { AUTOMATION_CALLBACK_URL: url, AUTOMATION_CALLBACK_API_KEY: key } = process.env;
    const headers = { authorization: "Bearer " + key, "content-type": "application/json" };
    await fetch(url, { method: "POST", headers, body: '{"status": "COMPLETED"}' });`);
  await cloud.api("PATCH", `/${id}`, { enabled: false, trigger: { type: "cron", schedule: "0 9 1 1 *" } });
  const { status, json } = await automation("status");
  expect([status, json.changes]).toEqual([
    2,
    ["Its trigger", "Its tarball", "switched off"].map((text) => expect.stringContaining(text)),
  ]);
  expectBlocked(await automation("enable"), "automation-changed");
  expectBlocked(await automation("dispatch"), "automation-failed", /ended as COMPLETED without verifying/);
});

test("a verifier that crashes still calls back", async () => {
  await rewrite("process.kill(process.pid, 'SIGKILL')");
  expectBlocked(await automation("dispatch"), "automation-failed", /FAILED.*status 137/);
});

test("activating an approval mends the automation, and reads back all three parts", async () => {
  await deploy();
  await automation("enable");
  await it.approve(smallBundle());
  const { status, json } = await it.operate("activate", ...it.trust, "--json");
  expect([status, json.checks.map(({ result }) => result)]).toEqual([0, ["ok", "ok", "ok"]]);
  expect((await automation("status")).json).toMatchObject({ ok: true, deployment: { id, enabled: true } });
});

test("with the controller dead, the day is blocked on the branch's head", async () => {
  service.child.kill();
  expect((await service.done).status).toBe(0);
  const head = commit(repository.root, { "later.txt": "" });
  const since = calendar.nameOfDay(calendar.dayStartAt(Date.now() - 3_600_000));
  const afresh = { ...it.publisher, env: { ...it.publisher.env, ASSAY_HOME: folder() } };
  const { status } = await assay(["publish", ...it.publishFlags, "--since", since], afresh);
  expect([status, conclusions(head, "assay daily"), conclusions(head)]).toEqual([2, ["action_required"], []]);
  expect(it.hub.notices.at(-1).text).toMatch(/run-missed.*\n.*controller-unreachable/);
});
