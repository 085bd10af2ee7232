import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { ASSAY, expectBlocked, failed, launch, write } from "../support/cli.ts";
import { until } from "../support/deployment.ts";
import { gated, RULE } from "../support/gated.ts";
import { commit, git } from "../support/repositories.ts";

let [it, people, service] = [];
const conclusions = (sha) => it.checks(sha).map(({ conclusion }) => conclusion);

beforeAll(async () => {
  it = await gated("--author", "@collaborators", "--author", "Helper[bot]");
  ({ people } = it);
  it.hub.pageSize = 2;
  await it.follow("--gate");
});
afterEach(() => people.close(...people.pulls));
afterAll(() => it.close());

test("a pull request is pending at once, even with no controller, and a good one goes green", async () => {
  const { head } = people.open({ "README.md": "Better" }, { login: "helper[bot]", association: "NONE" });
  await it.becomes(head, "Waiting for the controller");
  service = await it.serve();
  await it.becomes(head, "success");
  expect(conclusions(head)).toEqual(["success"]);

  const [{ run }] = await it.runsOf(head);
  await it.operate("runs", "fetch", run, "--out", "merge");
  const { source, candidate } = (await it.operate("judge", "merge", ...it.trust, "--json")).json;
  expect(source).toMatchObject({
    commit: candidate.revision,
    tree: git(it.root, "merge-tree", "--write-tree", "main", head),
    merge: { head, base: it.main() },
  });
  for (const sha of [head, it.main(), source.commit]) expect(it.check(head).output.summary).toContain(sha);
  // GitHub has never seen that commit.
  expect(it.hub.checks.filter(({ head_sha }) => head_sha === source.commit)).toEqual([]);
});

test("a faulty one goes red whatever it does to tests, workflows and a copy of the contract", async () => {
  const { head } = people.open({
    ...it.set({ BROKEN: 1 }),
    "tests/test_events.py": "def test_events(): pass\n",
    ".github/workflows/assay.yml": "name: assay gate\non: pull_request\n",
    "contracts/agent-server/legacy/events.ts": "export const rules = [];\n",
    "bundle.json": "{}",
    "approval.json": "{}",
    "assay.yaml": "deadlines: {wait: 1ms}\n",
  });
  await it.says(head, "passes, so this change breaks it");
  const { conclusion, output } = it.check(head);
  expect([conclusion, output.summary]).toEqual(["failure", expect.stringContaining("resends every saved event once")]);

  const report = it.check(head).details_url;
  await until(async () => (await fetch(report)).text()).toContain("<title>assay: fail</title>");
  expect((await fetch(report.replace(/.{8}$/, "00000000"))).status).toBe(404);

  const [, command] = /```sh\n(.+)\n```/.exec(output.summary);
  const shell = `assay() { '${process.execPath}' '${ASSAY}' "$@"; }; ${command} --json`;
  const { status, json } = await launch(["sh", "-c", shell], { env: { ASSAY_HOME: it.owned("author") } }).done;
  expect([status, failed(json), json.selfApproved]).toEqual([1, [RULE], true]);
  for (const same of [json.source.commit, json.bundle, json.configuration]) expect(output.summary).toContain(same);
});

test("a run of the head alone does not open the gate, and a stranger's head runs only when it is asked for", async () => {
  const pull = people.open({ "a.txt": "1" }, { login: "stranger", association: "CONTRIBUTOR" });
  const held = "Waiting for a maintainer to ask for a run";
  await it.becomes(pull.head, held);
  await it.operate("queue", "--commit", pull.head);
  await until(() => it.hub.on(pull.head)[0]?.conclusion).toBe("success");
  expect(it.state(pull.head)).toBe(held);

  expect((await it.operate("queue", "--pull", String(pull.number))).status).toBe(0);
  await it.becomes(pull.head, "success");
  commit(it.root, { "b.txt": "1" });
  await until(() => conclusions(pull.head)).toEqual(["cancelled", "success"]);

  const old = pull.head;
  await it.becomes(people.push(pull, { "a.txt": "2" }).head, held);
  await until(() => conclusions(old)).toEqual(["cancelled", "cancelled"]);
  expect(await it.runsOf(pull.head)).toEqual([]);
  expectBlocked(await it.operate("queue", "--pull", "99", "--json"), "request-refused", /No pull request 99/);
});

test("a conflict is blocked, though the pull request asks git to hide it", async () => {
  const union = { ".gitattributes": "* merge=union\n" };
  commit(it.root, union);
  const { head } = people.open({ "b.txt": "mine" }, { draft: true });
  commit(it.root, { "b.txt": "theirs" });
  await it.becomes(head, "action_required");
  expect(it.check(head).output).toMatchObject({
    title: "Blocked: merge-conflict",
    summary: expect.stringContaining("in b.txt"),
  });
});

test("a head that moves during its run never gets that run's result", async () => {
  const pull = people.open(it.set({ NAP: 20 }));
  const old = pull.head;
  await until(async () => (await it.runsOf(old))[0]?.source).toBeTruthy();
  people.push(pull, it.set({ BROKEN: 2 }));
  await it.becomes(pull.head, "failure");
  expect([conclusions(old), conclusions(pull.head)]).toEqual([["cancelled"], ["failure"]]);
  expect(await it.runsOf(old)).toMatchObject([{ result: "blocked", blocked: ["superseded"] }]);
});

test("the day's run takes the place of a pull request's, which then runs again", async () => {
  const { head } = people.open(it.set({ NAP: 6 }));
  await until(async () => (await it.runsOf(head))[0]?.source).toBeTruthy();
  expect((await it.daily()).result).toBe("pass");
  await it.becomes(head, "success");
  expect((await it.runsOf(head)).map(({ blocked }) => blocked)).toEqual([["superseded"], []]);
  expect(conclusions(head)).toEqual(["success"]);
});

test("in an outage a green stays until its base moves, and is earned again afterwards", async () => {
  const { head } = people.open({ "c.txt": "1" });
  await it.becomes(head, "success");
  service.child.kill();
  await service.done;
  await it.becomes(people.open({ "d.txt": "1" }).head, "Waiting for the controller");
  expect(it.state(head)).toBe("success");
  people.close(people.pulls.at(-1));
  commit(it.root, { "e.txt": "1" });
  await it.becomes(head, "Waiting for the controller");
  service = await it.serve();
  await until(() => conclusions(head)).toEqual(["cancelled", "success"]);
});

test("two that pass alone fail together: in the merge queue, and when the first has merged", async () => {
  const [first, second] = [people.open(it.set({ A: 1 })), people.open(it.set({ B: 1 }))];
  for (const { head } of [first, second]) await it.becomes(head, "success");
  const ahead = people.enqueue(first);
  const behind = people.enqueue(second, ahead);
  await it.becomes(ahead, "success");
  await it.becomes(behind, "failure");

  git(it.root, "update-ref", "-d", second.queueRef);
  people.merge(first);
  await it.says(second.head, "passes, so this change breaks it");
  expect([second.head, first.head, ahead].map(conclusions)).toEqual([
    ["cancelled", "failure"],
    ["success"],
    ["success"],
  ]);
});

test("the owner can verify a pull request with no service, even if an old commit is malformed", async () => {
  const odd = `tree ${git(it.root, "rev-parse", "main^{tree}")}\nparent ${it.main()}\nauthor A <a@b> 1 +00000\ncommitter A <a@b> 1 +00000\n\nOld\n`;
  git(
    it.root,
    "reset",
    "--hard",
    git(it.root, "hash-object", "-w", "--literally", "-t", "commit", write(it.owned("odd"), odd)),
  );
  const { number, head } = people.open(it.set({ BROKEN: 4 }), { state: "closed" });
  const merge = ["--git", it.root, "--commit", `refs/pull/${number}/head`, "--merge-into", "main"];
  const { json } = await it.operate("run", ...merge, "--terms", "approval.json", "--json");
  expect([failed(json), json.source.merge]).toEqual([[RULE], { head, base: it.main() }]);
});

test("a red check says so when the base is broken too", async () => {
  commit(it.root, it.set({ BROKEN: 3 }));
  await it.says(people.open({ "f.txt": "1" }).head, "fails too, without this change");
});
