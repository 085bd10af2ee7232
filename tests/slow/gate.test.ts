import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { Blocked } from "../../dist/evidence-schema/blocked.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { reproduce } from "../../dist/tools/run/reproduce.js";
import { cut, DAY, ledger, RULE, sha } from "../support/ledger.ts";

const [HEAD, BASE] = [sha("a"), sha(3)];
let [it, hub, pull, pulls, offered] = [];

beforeEach(async () => {
  pull = { number: 1, head: HEAD, base: "main", state: "open", login: "ada", association: "MEMBER" };
  pulls = [pull];
  it = await ledger({ pulls, refs: () => [], behind: () => 0 });
  [hub, offered] = [it.hub, {}];
  const state = it.records.state.bind(it.records);
  const gate = { branch: "main", location: "/srv/it's", url: "https://assay.test", held: [], trouble: null };
  it.records.state = async () => {
    const { successors = [], ...more } = offered;
    return { ...(await state()), gate: { ...gate, successors }, ...more };
  };
});
afterEach(() => {
  hub.close();
  expect(hub.refused).toEqual([]);
});

const tried = (result, more) =>
  it.attempt(result, { commit: sha("b"), merge: { head: HEAD, base: BASE }, git: { ref: HEAD, base: BASE }, ...more });
const conclusions = () => hub.on(HEAD, "assay gate").map(({ conclusion }) => conclusion ?? "pending");
const round = () => it.publish({ gate: true });
async function gate() {
  expect((await round()).troubles).toEqual([]);
  return hub.on(HEAD, "assay gate").at(-1).output;
}
const moveBase = () => it.history.push({ sha: sha(it.history.length + 1), message: "Later" });

test.for([
  ["another base", { merge: { head: HEAD, base: sha(2) } }],
  ["another head", { merge: { head: sha("c"), base: BASE } }],
  ["the head alone", { commit: HEAD, merge: undefined }],
  ["a signer that is not approved", { signer: "stranger" }],
  ["another approval", { under: { version: 2 } }],
])("a pass with %s is no green, whatever the log says was asked", async ([, more]) => {
  await tried("pass", more);
  await gate();
  expect(conclusions()).toEqual([expect.stringMatching(/pending|action_required/)]);
});

test("a red check quotes its command, and a retry does not make it green", async () => {
  await tried("fail");
  const { summary } = await gate();
  expect(summary).toMatch(/on the base +its run is yet to end/);
  expect(summary).toContain(
    `assay run --git '/srv/it'\\''s' --commit ${HEAD} --merge-into ${BASE} --terms https://assay.test/v1/terms/${it.approval.digest} --only LEGACY-EVENTS-001\n`,
  );
  await tried("pass");
  expect([(await gate()).title, conclusions()]).toEqual([expect.stringMatching(/^Flaky/), ["failure"]]);
});

test("a run that gave way leaves it pending, and its failure still counts", async () => {
  await tried("fail", { change: cut("superseded") });
  expect((await gate()).title).toBe("Waiting for its run");
  await tried("pass");
  expect((await gate()).title).toMatch(/^Flaky/);
});

test("a pull request that waits costs GitHub no write when the base moves", async () => {
  await gate();
  moveBase();
  expect((await round()).checks).toEqual([]);
});

test("a base that moves while the evidence is judged gets no green", async () => {
  await tried("pass");
  const evidence = it.records.evidence.bind(it.records);
  it.records.evidence = (run) => moveBase() && evidence(run);
  await round();
  expect(conclusions()).toEqual([]);
});

test("a green that GitHub took without saying so is withdrawn all the same", async () => {
  await gate();
  await tried("pass");
  hub.mishaps.push({ operation: "checks/update", status: 400, after: true });
  expect([(await round()).troubles[0].code, conclusions()]).toEqual(["github-failed", ["success"]]);
  moveBase();
  await gate();
  expect(conclusions()).toEqual(["cancelled", "pending"]);
});

test("closing withdraws a green, and a merge's run is never a commit's verdict", async () => {
  const run = await tried("pass");
  await gate();
  pull.state = "closed";
  await gate();
  expect(hub.checks.map(({ conclusion }) => conclusion)).toEqual(["cancelled"]);
  expect((await it.publish({ runs: [run] })).troubles).toMatchObject([{ code: "unpublishable" }]);
});

test.for([
  ["the log is cut", () => rmSync(join(it.controller, "attempts/00000002.dsse.json"))],
  [
    "the approval has expired",
    () => {
      vi.setSystemTime(Date.now() + 91 * DAY);
      onTestFinished(() => vi.useRealTimers());
    },
  ],
  ["GitHub has removed the pull request", () => pulls.pop()],
  [
    "it has merged with another head",
    () => Object.assign(pull, { state: "closed", head: sha("c"), mergedAt: "2027-01-01T00:00:00Z" }),
  ],
])("a green goes when %s", async ([, happen]) => {
  await tried("pass");
  await gate();
  expect(conclusions()).toEqual(["success"]);
  happen();
  await round();
  expect(conclusions()).not.toContain("success");
});

test("a successor cannot be the approval that a publisher starts from", async () => {
  const approval = await it.sign({ version: 2, previous: it.approval.digest, pull: 7 });
  await expect(it.publish({ approval })).rejects.toMatchObject({ code: "not-approved" });
});

test("a day's run stands when a successor becomes current before it is posted", async () => {
  await it.attempt("pass", { daily: true });
  offered.approval = (await it.sign({ version: 2, previous: it.approval.digest, pull: 1 })).envelope;
  Object.assign(pull, { state: "closed", mergedAt: new Date().toISOString() });
  await round();
  expect(hub.on(sha(1), "assay daily")).toMatchObject([{ conclusion: "success" }]);
});

test("a successor counts for the pull request and the approval that it names, and no other", async () => {
  const lenient = {
    version: 2,
    previous: it.approval.digest,
    pull: 1,
    rules: { ...it.approval.predicate.rules, [RULE]: "proposed" },
  };
  for (const [under, conclusion] of [
    [{ ...lenient, pull: 2 }, "pending"],
    [{ ...lenient, previous: sha256("") }, "pending"],
    [lenient, "success"],
  ]) {
    offered.successors = [(await it.sign(under)).envelope];
    await tried("fail", { under });
    await gate();
    expect(conclusions()).toEqual([conclusion]);
  }
});

test("a controller cannot make a successor current before GitHub says that it has merged", async () => {
  offered.approval = (await it.sign({ version: 2, previous: it.approval.digest, pull: 1 })).envelope;
  expect((await round()).troubles).toMatchObject([
    { code: "not-approved", reason: expect.stringContaining("not merged") },
  ]);
  Object.assign(pull, { state: "closed", mergedAt: new Date().toISOString() });
  expect((await it.publish()).troubles[0].reason).toContain("--gate");
  expect((await round()).troubles).toEqual([]);
});

test("terms bring the owner's required rules, and are refused unless their digest is the one in the address", async () => {
  const id = "WS-REPLAY-001/live-order";
  const bundle = builtInBundle();
  const signed = await it.sign({ bundle: sha256(bundle), rules: { [id]: "required" } });
  const terms = { approval: signed.envelope, bundle: bundle.toString("base64") };
  const server = createServer((_, response) => response.end(JSON.stringify(terms))).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const at = (digest) => reproduce(`http://127.0.0.1:${server.address().port}/v1/terms/${digest}`);

  expect((await at(signed.digest)).statuses).toEqual({ [id]: "required" });
  await expect(at(it.approval.digest)).rejects.toMatchObject({ code: "not-approved" });
  terms.bundle = Buffer.concat([bundle, Buffer.from(" ")]).toString("base64");
  await expect(at(signed.digest)).rejects.toMatchObject({ code: "not-approved" });
});

test("a green that was proven stays when its evidence is gone, but no new publisher would post it", async () => {
  await tried("pass");
  await gate();
  it.records.evidence = () => Promise.reject(new Error("no answer"));
  expect([(await round()).checks, conclusions()]).toEqual([[], ["success"]]);
  rmSync(join(process.env.ASSAY_HOME, "publisher"), { recursive: true });
  await round();
  expect(conclusions()).toEqual(["cancelled", "pending"]);
});

test.for([
  ["stays if the controller goes away in the middle of a round", true, ["success"]],
  ["is withdrawn if the controller answers, but gives no evidence", false, ["cancelled", "pending"]],
])("after another attempt, a green %s", async ([, goesAway, shown]) => {
  await tried("pass");
  await gate();
  await tried("pass");
  const unreachable = () => Promise.reject(new Blocked("controller-unreachable", "It is gone."));
  it.records.evidence = () => {
    if (goesAway) it.records.state = unreachable;
    return unreachable();
  };
  await round();
  expect(conclusions()).toEqual(shown);
});
