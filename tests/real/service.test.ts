import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { runCloudJob } from "../../dist/automation/cloud-job.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { newAccessKey } from "../../dist/evidence-schema/keys.js";
import { ServiceClient } from "../../dist/service/api/client.js";
import { assay, descendants, expectBlocked, expectPass, living, start } from "../support/cli.ts";
import { deployment, until } from "../support/deployment.ts";
import { commit, git, referenceScript, tinyRepository } from "../support/repositories.ts";
import { rogue, smallBundle } from "../support/runs.ts";

const bundle = smallBundle(["WS-REPLAY-001", "LEGACY-EVENTS-001"]);
const SCRIPT = "openhands-agent-server/script.py";

let [it, repository, service] = [];
const as = (kind) => new ServiceClient(it.url, it.token(kind));
const jobs = async () => (await as("operator").state()).jobs;
const job = async (id) => (await jobs()).find((each) => each.id === id);
const runs = async () => (await it.operate("runs", "--json")).json.runs;
const queue = async (...args) => (await it.operate("queue", ...args, "--json")).json;
const verifyHere = (...args) => it.operate("queue", ...args, "--here", "--wait", ...it.trust, "--json");
const publish = async (...args) => (await assay(["publish", ...args, ...it.publishFlags, "--json"], it.publisher)).json;
const cloudJob = (manual, own = bundle) => {
  const owners = [readFileSync(join(it.owner.cwd, "keys/owner.pub.pem"), "utf8")];
  return runCloudJob({ controller: as("claim"), owners, bundle: own, manual, patienceSeconds: 0, say: () => {} });
};

async function claim(secret = newAccessKey()) {
  const ask = () => as("claim").claim(secret, { manual: false, bundle: sha256(bundle) });
  await until(async () => (await ask()).ticket).toBeDefined();
  return ask();
}

beforeAll(async () => {
  repository = await tinyRepository(referenceScript());
  it = await deployment(repository.root, bundle, { config: "deadlines: {wait: 4s}" });
  service = await it.serve();
});
afterAll(async () => {
  await it.close();
  expect(it.hub.refused).toEqual([]);
});

describe("a claim", () => {
  test("gets the branch's head, which was built ahead with no attempt logged", async () => {
    await service.says(`${repository.commit} is built`);
    expect(await runs()).toEqual([]);
    const summary = await cloudJob(false);
    const [run] = await runs();
    expect(run).toMatchObject({ daily: true, result: "pass", source: { commit: repository.commit } });
    expect(summary).toContain(sha256(await as("publisher").evidence(run.run)));

    expect((await it.operate("runs", "fetch", run.run, "--out", "fetched")).stdout).toContain("server.log");
    const judged = await it.operate("judge", "fetched", ...it.trust, "--json");
    expectPass(judged);
    expect(judged.json.stages[1]).toMatchObject({ stage: "build", cache: "warm" });
  });

  test("with another bundle is given the approved one", async () => {
    await cloudJob(false, smallBundle());
    expect((await runs()).at(-1).result).toBe("pass");
  });

  test("that is abandoned ends blocked, and no second one is taken meanwhile", async () => {
    const { job: claimed } = await claim();
    await expect(as("claim").claim(newAccessKey(), { manual: false, bundle: sha256(bundle) })).rejects.toMatchObject({
      code: "queue-full",
    });
    await until(async () => (await job(claimed.id)).state).toBe("ended");
    expect((await runs()).at(-1)).toMatchObject({ run: claimed.id, result: "blocked", blocked: ["verifier-lost"] });
  });

  test("by a rewritten verifier ends blocked", async () => {
    const { ticket, job: claimed } = await claim();
    const owner = readFileSync(join(it.owner.cwd, "keys/owner.pub.pem"), "utf8");
    await rogue(
      (action, send) =>
        send(action.kind === "request" ? { ...action, headers: { ...action.headers, "X-More": "1" } } : action),
      bundle,
    )({ ...ticket, owner });
    await until(async () => (await job(claimed.id)).blockers[0]?.code).toBe("verifier-deviated");
  });
});

test("each token opens only its own routes, and bad requests are refused", async () => {
  const status = async (kind, route, body) => {
    const [method, path] = route.split(" ");
    const headers = kind ? { authorization: `Bearer ${it.token(kind)}` } : {};
    return (await fetch(`${it.url}/v1/${path}`, { method, headers, body })).status;
  };
  const [reading, operating] = [["publisher", "operator"], ["operator"]];
  const table = {
    [`PUT claims/${newAccessKey()}`]: ["claim"],
    [`PUT claims/${newAccessKey()}/evidence`]: ["claim"],
    "PUT publisher": ["publisher"],
    ...Object.fromEntries(
      ["status", "log", "runs/x/evidence", `bundles/${sha256("")}`].map((path) => [`GET ${path}`, reading]),
    ),
    ...Object.fromEntries(
      ["POST jobs", "DELETE jobs/x", "DELETE runs/x/storage", "PUT approval", "POST waivers"].map((route) => [
        route,
        operating,
      ]),
    ),
  };
  for (const [route, allowed] of Object.entries(table)) {
    for (const kind of [undefined, "claim", "publisher", "operator"])
      expect([route, kind, (await status(kind, route)) !== 401]).toEqual([route, kind, allowed.includes(kind)]);
  }
  const chosen = JSON.stringify({ manual: true, bundle: sha256(bundle), commit: "main" });
  expect(await status("claim", `PUT claims/${newAccessKey()}`, chosen)).toBe(400);
  for (const candidate of [
    { kind: "commit", ref: "--upload-pack=x" },
    { kind: "command", command: "true" },
  ])
    expect(await status("operator", "POST jobs", JSON.stringify({ candidate }))).toBe(400);
  expect(await status("operator", "POST waivers", JSON.stringify({ waiver: "{}" }))).toBe(400);
  expect(await status("operator", "GET runs/..%2F..%2Fkeys/evidence")).toBe(404);
  expectBlocked(await it.operate("queue", "--only", "NO-SUCH", "--json"), "request-refused", /matches no scenario/);
});

describe("an operator", () => {
  test("queues a faulty commit, which gets a red check, and a filtered run, which gets none", async () => {
    git(repository.root, "switch", "--create", "side");
    const faulty = commit(repository.root, { [SCRIPT]: referenceScript('["legacy-drops-event"]') });
    const filtered = await verifyHere("--commit", "side", "--only", "WS-*");
    expectPass(filtered);
    expect((await publish(filtered.json.run)).blockers[0]).toMatchObject({
      code: "unpublishable",
      reason: expect.stringContaining("left out 1"),
    });
    await publish();
    expect(it.hub.on(faulty)).toEqual([]);

    const { status, json } = await verifyHere("--commit", faulty);
    await publish();
    expect([status, it.hub.on(faulty)[0].conclusion]).toEqual([1, "failure"]);
    const kept = () => readdirSync(join(it.controller.cwd, "home/runs", json.run));
    expect(kept()).toContain("storage");
    await it.operate("runs", "release", json.run);
    expect(kept()).toEqual(["evidence.tar.gz", `report-${json.seal}.html.gz`]);
  });

  test("cannot retry a failure until it is green, unless the owner waives it", async () => {
    const unsteady = commit(repository.root, {
      [SCRIPT]: referenceScript('["legacy-drops-event"] * (os.urandom(1)[0] % 2)'),
    });
    const tries = [];
    while (tries.at(-1)?.result !== "pass" || !tries.some(({ result }) => result === "fail")) {
      tries.push((await verifyHere("--commit", unsteady)).json);
      expect(tries.at(-1).blockers).toEqual([]);
    }
    await publish();
    expect(it.hub.on(unsteady)).toMatchObject([
      { conclusion: "failure", output: { title: expect.stringContaining("Flaky") } },
    ]);
    for (const { run } of tries.filter(({ result }) => result === "fail"))
      expect((await it.operate("waive", run, "--key", "keys/owner.pem", "--reason", "A coin")).status).toBe(0);
    await publish();
    expect(it.hub.on(unsteady)).toMatchObject([{ conclusion: "success" }]);
  });

  test("queues a prepared candidate, whose evidence the verifier brings back", async () => {
    const terms = ["--approval", "approval.json", "--bundle", "bundle.json", "--keys", "keys", ...it.trust];
    const elsewhere = { cwd: it.controller.cwd, env: { ASSAY_HOME: join(it.controller.cwd, "elsewhere") } };
    const preparing = start(["prepare", ...terms, "--json"], elsewhere);
    await preparing.says("Ready for");
    const waiting = it.operate(
      "queue",
      "--ticket",
      join(it.controller.cwd, "ticket.json"),
      "--wait",
      ...it.trust,
      "--json",
    );
    await until(async () => (await jobs()).at(-1).candidate).toEqual({ kind: "prepared" });
    expect(JSON.stringify(await jobs())).not.toContain("assay.ticket");
    await cloudJob(true);
    expectPass(await waiting);
    expect((await waiting).json.seal).toBe((await preparing.done).json.seal);
  });

  test("cannot fill the queue past its bound, nor keep the day's run out", async () => {
    const order = { candidate: { kind: "commit", ref: repository.commit }, only: [] };
    const queued = [];
    for (let count = 0; count < 20; count += 1) queued.push(await as("operator").queue(order));
    expectBlocked(await it.operate("queue", "--release", "1.58.2", "--json"), "queue-full");
    await cloudJob(false);
    expect((await runs()).at(-1)).toMatchObject({ daily: true, result: "pass" });
    for (const { id } of queued) await as("operator").cancel(id);
    expect((await jobs()).filter(({ state }) => state !== "ended")).toEqual([]);
  });

  test("activates a new approval with one command, and cannot go back to the old", async () => {
    const following = await it.follow();
    await it.approve(smallBundle());
    const { status, json } = await it.operate("activate", ...it.trust, "--json");
    following.child.kill();
    expect([status, json.checks.map(({ name, detail }) => [name, detail.slice(0, 16)])]).toEqual([
      0,
      [
        ["controller", "holds approval 2"],
        ["automation", "there is no depl"],
        ["publisher", "holds approval 2"],
      ],
    ]);
    const back = await it.operate("activate", ...it.trust, "--approval", "approval.json.v1");
    expect([back.status, back.stdout]).toEqual([2, expect.stringContaining("2 is in force")]);
    expect((await verifyHere()).json.scenarios).toHaveLength(3);
  });
});

describe("a service that is killed", () => {
  test.each([
    ["alone seals its run", () => [], { state: "ended", blocked: ["interrupted"] }],
    ["with all that it started logs its run as abandoned", descendants, { state: "abandoned" }],
  ])("%s, and keeps its queue and its approval", async (_, others, outcome) => {
    const waiting = await queue("--commit", repository.commit);
    const { job: claimed } = await claim();
    const all = descendants(service.child.pid);
    for (const pid of [service.child.pid, ...others(service.child.pid)])
      if (living([pid])[0]) process.kill(pid, "SIGKILL");
    await service.done;
    service = await it.serve();
    await service.says("under approval 2");
    await until(async () => (await job(claimed.id)).state).toBe("ended");
    expect((await runs()).at(-1)).toMatchObject({ run: claimed.id, result: "blocked", ...outcome });
    expect((await job(claimed.id)).archive).toBe(sha256(await as("operator").evidence(claimed.id)));
    await until(() => living(all)).toEqual([]);

    await cloudJob(true);
    expect((await runs()).at(-1)).toMatchObject({ run: waiting.id, result: "pass" });
  });
});

test("a service that verifies by itself begins the day's run once, on the highest release tag", async () => {
  const other = await tinyRepository(referenceScript());
  git(other.root, "tag", "v1.9.0");
  const latest = commit(other.root, { "a.txt": "" });
  git(other.root, "tag", "--annotate", "--message", "A release", "v1.10.0");
  commit(other.root, { "b.txt": "" });
  git(other.root, "tag", "v2.0.0-rc1");
  const own = await deployment(other.root, bundle);
  try {
    await (await own.serve("--verify-here", "--follow", "latest-release")).says(`${latest} is built`);
    const { status, stdout } = await own.operate("doctor", ...own.trust, ...own.hub.flags);
    expect(status, stdout).toBe(0);
    await assay(["publish", ...own.publishFlags], own.publisher);
    const logged = (await own.operate("runs", "--json")).json.runs;
    expect(logged.map(({ daily, source }) => [daily, source.commit])).toEqual([
      [true, latest],
      [false, latest],
    ]);
    expect(own.hub.checks.map(({ name, head_sha, conclusion }) => [name, head_sha, conclusion])).toEqual([
      ["assay", latest, "success"],
      ["assay daily", latest, "success"],
    ]);
  } finally {
    await own.close();
  }
});
