/** The shape `host`: from an empty folder to a green check, and then the service from day to day. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { ServiceClient } from "../../dist/service/api/client.js";
import { programs } from "../support/actions.ts";
import { folder, freePort, write } from "../support/cli.ts";
import { until } from "../support/deployment.ts";
import { REPOSITORY } from "../support/github.ts";
import { BROKEN, newOwner, printed } from "../support/set-up.ts";

let [it, port, setUp, good, bad, service, operator] = [];
const asOwner = (command) => it.start(`assay ${command}`, { inside: "owner", ASSAY_SETTINGS: "settings.yaml" }).done;
const text = (path) => readFileSync(join(it.cwd, path), "utf8");
const filesIn = (root) => readdirSync(root, { recursive: true }).filter((name) => statSync(join(root, name)).isFile());
const isSecret = (name) => name.includes("keys/") && !name.endsWith(".pub.pem");
const secrets = () => filesIn(it.cwd).filter(isSecret).sort();

beforeAll(async () => {
  [it, port] = [await newOwner(), await freePort()];
  [good, bad] = [it.people.open({ "a.txt": "" }), it.people.open(BROKEN)];
  it.people.open({ "b.txt": "" }, { login: "eve", association: "NONE" });
});
afterAll(() => it.close());

test("a mistyped flag is refused before anything is written", async () => {
  for (const flag of ["--only NO-SUCH", "--time-zone Stockholm", "--daily-at 25:00", "--keep-size 50"])
    expect((await it.start(`assay setup --yes ${flag}`).done).status, flag).toBe(64);
  expect(filesIn(it.cwd)).toEqual([]);
});

test("four answers, a signature and two more commands give a green check", async () => {
  const input = ["hots", "host", REPOSITORY, `http://127.0.0.1:${port}`, "LEGACY-EVENTS-001", "y", ""].join("\n");
  setUp = await it.must(`assay setup --workers 2 --daily-at 6:30 --time-zone Asia/Tokyo ${it.flags}`, { input });
  // Only so that the test need not wait for minutes.
  for (const name of ["controller", "publisher"].map((machine) => `${machine}/settings.yaml`))
    write(join(it.cwd, name), text(name).replace("poll: 1m", "poll: 1s"));
  service = it.start(printed(setUp, "assay serve"));
  await service.says("Serving at");
  await it.start(printed(setUp, "assay publish")).says("Following");
  await it.becomes(good.head, "success");
  await it.becomes(bad.head, "failure");
  await it.becomes(it.main(), "success", "assay daily");
  operator = new ServiceClient(`http://127.0.0.1:${port}`, text("owner/keys/operator.token").trim());
});

test("each machine has its own secrets alone, and a second set-up changes none", async () => {
  const inKeys = (machine, names) => names.split(" ").map((name) => `${machine}/keys/${name}`);
  expect(secrets()).toEqual([
    ...inKeys("controller", "claim.token controller.pem github.token judge.pem operator.token provider.pem"),
    ...inKeys("controller", "publisher.token viewer.token webhook"),
    ...inKeys("owner", "operator.token owner.pem viewer.token"),
    ...inKeys("publisher", "app.pem publisher.token webhook"),
  ]);
  expect(secrets().filter((name) => statSync(join(it.cwd, name)).mode & 0o077)).toEqual([]);
  const kept = () => [...secrets(), "owner/approval.json"].map(text);
  const before = kept();
  await it.must("assay setup --keep-for 60d");
  expect(text("controller/settings.yaml")).toMatch(/workers: 2.*age: 60d/s);
  const otherToken = write(join(folder(), "token"), "github_pat_another0123456789\n");
  for (const flag of [`--github-token ${otherToken}`, "--app-code good", "--only WS", "--shape actions"])
    expect((await it.start(`assay setup ${flag}`).done).status, flag).toBe(64);
  expect(kept()).toEqual(before);
  const { default_permissions } = JSON.parse(text("owner/app-manifest.json"));
  expect(default_permissions).toEqual(it.hub.granted);
});

test("the doctor accepts the set-up, and names a permission that has not been accepted and a lax ruleset", async () => {
  await it.must(printed(setUp, "assay doctor"));
  const { granted, rules } = it.hub;
  onTestFinished(() => Object.assign(it.hub, { granted, rules }));
  const faults = async () => (await it.start("assay doctor --settings publisher/settings.yaml").done).stdout;
  it.hub.rules = rules.slice(0, 1);
  expect(await faults()).toContain("a stale green could merge");
  Object.assign(it.hub, { rules, granted: { ...granted, statuses: undefined } });
  expect(await faults()).toContain("lacks statuses: write");
});

test("install.sh gives units that systemd accepts, with a PATH that finds assay and uv", async () => {
  const DESTDIR = folder();
  const bin = programs({ id: "", chown: "", systemctl: "", runuser: 'shift 3; exec "$@"' });
  for (const inside of ["controller", "publisher"]) {
    await it.must(`env "PATH=${bin}:$PATH" sh install.sh`, { inside, DESTDIR });
    const unit = join(DESTDIR, `etc/systemd/system/assay-${inside}.service`);
    expect(await it.must(`systemd-analyze verify ${unit}`)).toMatchObject({ stderr: "" });
    const [, settings] = /--settings (.+)/.exec(readFileSync(unit, "utf8"));
    expect(readFileSync(DESTDIR + settings, "utf8")).toBe(text(`${inside}/settings.yaml`));
  }
  const [path] = /PATH=[^"]+/.exec(
    readFileSync(join(DESTDIR, "etc/systemd/system/assay-controller.service.d/path.conf"), "utf8"),
  );
  await it.must(`env -i '${path}' sh -c 'assay --version && uv --version'`);
});

test("the status, the page and the metrics show the day, the pull requests and who waits", async () => {
  await until(async () => (await operator.overview()).jobs).toEqual([]);
  const { status, stdout } = await asOwner("status");
  expect(status, stdout).toBe(0);
  for (const line of [
    /Days, from 06:30 in Asia\/Tokyo\n +[\d-]+ +pass/,
    /#2 +fail .* LEGACY-EVENTS-001\/resends-history/,
    /Waiting for the operator\n +#3 .* assay queue --pull 3/,
    /Approval +1 for .*, expires in \d+ days/,
    /Publisher +last heard from 0 minutes ago/,
  ])
    expect(stdout).toMatch(line);
  expect((await asOwner("status --rule legacy-events-001/resends")).stdout).toMatch(/· +required +LEGACY/);
  const headers = { authorization: `Bearer ${text("owner/keys/viewer.token").trim()}` };
  const get = async (path) => (await fetch(operator.address + path, { headers })).text();
  expect(await get("/")).toContain("assay queue --pull 3");
  expect(await get("/metrics")).toContain('assay_pull_requests{state="fail"} 1\n');
});

test("a failed run of the gate keeps its storage, which the operator can fetch, and the list says what each run was", async () => {
  const { runs } = (await asOwner("runs --json")).json;
  const { run, keepsStorage } = runs.find(({ pull, result }) => pull === bad.number && result === "fail");
  expect(keepsStorage).toBe(true);
  await asOwner(`runs fetch ${run} --storage --out fetched`);
  expect(String(execFileSync("tar", ["-tf", join(it.cwd, "owner/fetched/storage.tar.gz")]))).toMatch(/^storage\/./m);
  expect((await asOwner("runs")).stdout).toMatch(new RegExp(`${run} +fail .* pull request 2`));
});

test("a second service and a second publisher on the same state folder are refused", async () => {
  const elsewhere = `--listen 127.0.0.1:${await freePort()}`;
  for (const command of [`${printed(setUp, "assay serve")} ${elsewhere}`, printed(setUp, "assay publish")]) {
    const { status, stdout, stderr } = await it.start(command).done;
    expect([status, stdout + stderr]).toEqual([2, expect.stringContaining("state-in-use")]);
  }
});

test("two workers run two jobs at once, and a job that is cancelled as it begins does not run on", async () => {
  const order = { candidate: { kind: "commit", ref: it.main() }, only: [] };
  const ids = [(await operator.queue(order)).id, (await operator.queue(order)).id];
  const jobs = async () => (await operator.state()).jobs.filter(({ id }) => ids.includes(id));
  const states = async () => (await jobs()).map(({ state }) => state);
  await expect.poll(states, { interval: 1, timeout: 60_000 }).toEqual(["running", "running"]);
  await operator.cancel(ids[1]);
  await until(states).toEqual(["ended", "ended"]);
  expect((await jobs()).map(({ blockers }) => blockers[0]?.code)).toEqual([undefined, "interrupted"]);
});

test("more idle connections than the service has descriptors keep no caller out", async () => {
  await it.must(`prlimit --pid ${service.child.pid} --nofile=100`);
  const idle = [];
  onTestFinished(() => idle.map((socket) => socket.destroy()));
  for (let count = 0; count < 400; count += 1) {
    idle.push(connect(port, "127.0.0.1").on("error", () => {}));
    await once(idle.at(-1), "connect");
  }
  const { status, json } = await asOwner("runs --json");
  expect([status, json.runs.length > 2, service.child.exitCode]).toEqual([0, true, null]);
});

test("once the controller's folder has moved, a set-up asks for no secret again, and hands on the approved bundle", async () => {
  await it.must(`mv controller ${folder()}`);
  await it.must("assay pack --only WS", { inside: "owner" });
  expect((await it.must("assay setup")).stdout).not.toContain("--github-token");
  expect(secrets().filter((name) => name.startsWith("controller"))).toEqual([]);
  expect(JSON.parse(text("controller/bundle.json")).manifest.scenarios).toMatchObject([{ id: "LEGACY-EVENTS-001" }]);
});
