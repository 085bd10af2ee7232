import { copyFileSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { openApproval } from "../../dist/evidence-schema/statements.js";
import { readTrust } from "../../dist/platform/inputs.js";
import { expectBlocked } from "../support/cli.ts";
import { until } from "../support/deployment.ts";
import { bundle, gated } from "../support/gated.ts";
import { git } from "../support/repositories.ts";

/** It promises that the last event is resent twice, so each behaviour fails the other's contract. */
const successor = (() => {
  const { code, ...rest } = JSON.parse(bundle);
  const check = "return sameEvents(saved.events, { events, end: frames.at(-1)?.at ?? saved.end });";
  const twice = "const again = events.at(-1).seq === events.at(-2).seq; events.splice(again ? -1 : 0);";
  return Buffer.from(JSON.stringify({ ...rest, code: code.replace(check, `${twice} ${check}`) }));
})();

let [it, people, service, change, unrelated, rival] = [];
const activate = (pull) =>
  it.operate("activate", "--approval", `approval.pull-${pull.number}.json`, ...it.trust, "--json");
const current = async () => {
  const owners = await readTrust([it.owned("keys/owner.pub.pem")]);
  return (await openApproval((await it.client.state()).approval, owners)).predicate;
};
async function greenUnder(sha, contract) {
  await it.says(sha, sha256(contract));
  expect(it.state(sha)).toBe("success");
}

beforeAll(async () => {
  it = await gated();
  ({ people } = it);
  service = await it.serve();
  await it.follow("--gate");
});
afterAll(() => it.close());

test("a change of behaviour is red, and green once the owner has approved a successor for it", async () => {
  change = people.open(it.set({ TWICE: 1 }));
  await it.becomes(change.head, "failure");
  const { stdout } = await it.approve(successor, "--pull", String(change.number));
  expect(stdout).toMatch(/\+.*const again[\s\S]*\+ for pull request: 1/);
  expect((await activate(change)).json.checks).toMatchObject([
    { result: "ok", detail: expect.stringContaining("1 alone") },
  ]);
  await greenUnder(change.head, successor);
  expect(it.check(change.head).output.summary).toContain("becomes current when pull request 1 merges");
});

test("until it merges, the day's run and other pull requests have the old contract, also after a restart", async () => {
  service.child.kill();
  await service.done;
  service = await it.serve();
  unrelated = people.open({ "README.md": "Better" });
  await greenUnder(unrelated.head, bundle);
  expect(await it.daily()).toMatchObject({ result: "pass", bundle: sha256(bundle) });
  expect([it.state(change.head), (await current()).version]).toEqual(["success", 1]);
});

test("another pull request with the same head cannot borrow the green", async () => {
  const twin = { ...change, number: people.pulls.length + 1 };
  people.pulls.push(twin);
  await it.becomes(change.head, "failure");
  people.close(twin);
  await it.becomes(change.head, "success");
});

test("a successor whose pull request is closed, or merged elsewhere, never becomes current", async () => {
  rival = people.open({ "other.txt": "" }, { state: "closed", base: "other", mergedAt: new Date().toISOString() });
  await it.approve(bundle, "--pull", String(rival.number), "--propose", "LEGACY-EVENTS-001/resends-history");
  expect((await activate(rival)).status).toBe(0);
  await it.daily();
  expect((await current()).version).toBe(1);
});

test("in the merge queue, what is behind it has its contract, and loses its green when it leaves", async () => {
  const ahead = people.enqueue(change);
  await greenUnder(ahead, successor);
  const behind = people.enqueue(unrelated, ahead);
  await greenUnder(behind, successor);
  git(it.root, "update-ref", "-d", unrelated.queueRef);
  await it.becomes(behind, "cancelled");
});

test("once it has merged, the next daily run and every pull request have the new contract", async () => {
  people.merge(change);
  expect(await it.daily()).toMatchObject({ result: "pass", bundle: sha256(successor), source: { commit: it.main() } });
  await until(() => it.hub.on(it.main(), "assay daily").at(-1)?.conclusion).toBe("success");
  await greenUnder(unrelated.head, successor);
  expect(it.checks(unrelated.head).map(({ conclusion }) => conclusion)).toEqual(["cancelled", "success"]);
  // It was never run on the new base under the old contract.
  expect((await it.runsOf(unrelated.head)).filter(({ failed }) => failed.length > 0)).toEqual([]);
});

test("what was approved against the old contract has lapsed, and the owner goes on from the new one", async () => {
  expect((await activate(rival)).json.checks[0].detail).toContain("It came with pull request 1");
  copyFileSync(it.owned("approval.pull-1.json"), it.owned("approval.json"));
  await it.approve(successor);
  expect((await it.operate("activate", ...it.trust)).status).toBe(0);
  expect(await current()).toEqual(expect.not.objectContaining({ pull: 1 }));
  expect((await current()).version).toBe(3);

  const { payload } = JSON.parse(readFileSync(it.owned("approval.pull-1.json")));
  const stale = `${it.url}/v1/terms/${sha256(Buffer.from(payload, "base64"))}`;
  expectBlocked(await it.operate("run", "--terms", stale, "--json"), "approval-superseded");
});
