/** The gate against GitHub's own ways: its merge queue, its limits, its pages, its permissions and a renamed repository. */
import { createPublicKey } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { ApprovalStore } from "../../dist/platform/approval-store.js";
import { readMemory, writeMemory } from "../../dist/publisher/memory.js";
import { Gate } from "../../dist/service/gate.js";
import { memoryFileIn } from "../../dist/tools/publish/publishing.js";
import { KEYS } from "../support/forge.ts";
import { READ_TOKEN } from "../support/github.ts";
import { cut, DAY, ledger, sha } from "../support/ledger.ts";

const [HEAD, ENTRY, BASE] = [sha("a"), sha("e"), sha(3)];
let [it, hub, pulls, queue] = [];

const open = (head, more) =>
  pulls[
    pulls.push({
      number: pulls.length + 1,
      head,
      base: "main",
      state: "open",
      login: "ada",
      association: "MEMBER",
      ...more,
    }) - 1
  ];
const enqueue = () => queue.push([`refs/heads/gh-readonly-queue/main/pr-1-${BASE}`, ENTRY]);
const tried = (result, more) =>
  it.attempt(result, { commit: sha("b"), merge: { head: HEAD, base: BASE }, git: { ref: HEAD, base: BASE }, ...more });
const triedEntry = (result, more) => it.attempt(result, { commit: ENTRY, git: { ref: ENTRY }, ...more });
const shownOn = (head) => hub.on(head, "assay gate").map(({ conclusion }) => conclusion ?? "pending");
const round = () => it.publish({ gate: true });
const wait = (minutes) => vi.setSystemTime(Date.now() + minutes * 60_000);

beforeEach(async () => {
  [pulls, queue] = [[], []];
  open(HEAD);
  it = await ledger({ pulls, refs: () => queue, behind: () => 1 });
  ({ hub } = it);
  hub.rules = [{ type: "merge_queue" }];
  const state = it.records.state.bind(it.records);
  const gate = { branch: "main", location: "/srv/a", held: [], trouble: null, successors: [] };
  it.records.state = async () => ({ ...(await state()), gate });
});
afterEach(() => {
  vi.useRealTimers();
  hub.close();
  expect(hub.refused).toEqual([]);
});

test("a head keeps its green when the base moves, until the branch no longer requires the queue", async () => {
  await tried("pass");
  await round();
  it.history.push({ sha: sha(4), message: "" });
  enqueue();
  await round();
  expect([shownOn(HEAD), shownOn(ENTRY)]).toEqual([["success"], ["pending"]]);
  hub.rules = [];
  await round();
  expect(shownOn(HEAD)).toEqual(["cancelled", "pending"]);
});

test.for([
  ["a blocked run", () => triedEntry("pass", { change: cut("disk-low") })],
  ["an approval that has expired", () => vi.setSystemTime(Date.now() + 91 * DAY)],
  ["a log that is cut", () => rmSync(join(it.controller, "attempts/00000002.dsse.json"))],
])("%s ends neither the entry's check, nor its place in the queue", async ([, happen]) => {
  await tried("pass");
  enqueue();
  await round();
  await happen();
  await round();
  expect(shownOn(ENTRY)).toEqual(["pending"]);
});

test("a blocked entry is told once", async () => {
  enqueue();
  await triedEntry("pass", { change: cut("start-failed") });
  await round();
  await triedEntry("pass", { change: cut("start-failed") });
  await round();
  expect(hub.notices).toMatchObject([
    { text: expect.stringContaining("waits for pull request 1. Blocked: start-failed") },
  ]);
});

test("a failure does eject an entry", async () => {
  enqueue();
  await triedEntry("fail");
  await round();
  expect(shownOn(ENTRY)).toEqual(["failure"]);
});

test("near the hour's limit only results are posted, and then only the queue's", async () => {
  open(sha("c"));
  enqueue();
  await tried("pass");
  const postedAfter = async (writes) => {
    const file = memoryFileIn(process.env.ASSAY_HOME);
    writeMemory(file, { ...readMemory(file, Date.now()), writes: Array(writes).fill(Date.now()) });
    return (await round()).checks.map(({ head_sha }) => head_sha);
  };
  expect([await postedAfter(490), await postedAfter(450), await postedAfter(300), await postedAfter(0)]).toEqual([
    [],
    [ENTRY],
    [HEAD],
    [sha("c")],
  ]);
});

test("a pull request that closes between two pages gets no other one's check withdrawn", async () => {
  const last = open(sha("c"));
  await round();
  hub.pageSize = 1;
  hub.beforeAnswer = (operation, { page }) => {
    if (operation === "pulls/list" && page) last.state = "closed";
  };
  await round();
  expect(shownOn(HEAD)).toEqual(["pending"]);
});

test("a check that GitHub has ended as stale gives way to the result", async () => {
  await round();
  hub.checks[0].conclusion = "stale";
  await tried("pass");
  await round();
  expect(shownOn(HEAD)).toEqual(["stale", "success"]);
});

test("a renamed repository gets its checks", async () => {
  hub.isRenamed = true;
  await tried("pass");
  expect([(await round()).troubles, shownOn(HEAD)]).toEqual([[], ["success"]]);
});

describe("the service", () => {
  /** What a service that has just started would run first. */
  async function next(authors = ["@collaborators"], trouble = undefined) {
    const owners = [createPublicKey(KEYS.owner)];
    const approval = await ApprovalStore.open(it.records.approvalFile, it.approval, owners, { readOnly: true });
    const settings = { location: "/srv/a", follow: "main", pollSeconds: 60, owners, records: it.records, approval };
    const gate = await Gate.open(
      { ...settings, say: () => {} },
      { identity: { api: hub.url, token: READ_TOKEN }, authors },
    );
    await gate.poll([]);
    expect(gate.status().trouble?.code).toBe(trouble);
    const { ref, base } = (await gate.nextJob([]))?.candidate ?? {};
    return [ref, base]
      .filter(Boolean)
      .map((commit) => commit[0])
      .join(" on ");
  }

  test.for([
    [["@collaborators"], { association: "CONTRIBUTOR", permission: "write" }, "a on 3"],
    [["@collaborators"], { association: "MEMBER", permission: "read" }, ""],
    [["grace"], { permission: "admin" }, ""],
    [["ada"], { login: "Ada", permission: "read" }, "a on 3"],
    [["@everyone"], { permission: "none" }, "a on 3"],
  ])("with the authors %j and a pull request by %j runs '%s'", async ([authors, author, expected]) => {
    Object.assign(pulls[0], author);
    expect(await next(authors)).toBe(expected);
  });

  test("admits a stranger's head that has been run, and not the next push", async () => {
    pulls[0].permission = "read";
    await tried("pass", { change: cut("superseded") });
    expect(await next()).toBe("a on 3");
    pulls[0].head = sha("c");
    expect(await next()).toBe("");
  });

  test("takes the merge queue first, then the latest push, and a draft last", async () => {
    open(sha("c"));
    open(sha("d"), { draft: true, pushedAt: 2000 });
    pulls[0].pushedAt = 1000;
    expect(await next()).toBe("a on 3");
    enqueue();
    expect(await next()).toBe("e");
  });

  test("goes on with the merge queue while GitHub does not say what an author may do", async () => {
    enqueue();
    hub.mishaps.push({ operation: "repos/get-collaborator-permission-level", status: 403 });
    expect(await next(["@collaborators"], "github-failed")).toBe("e");
  });

  test("never gives up a blocked entry, but after three tries lets pull requests go first for a while", async () => {
    enqueue();
    for (const _ of [1, 2, 3]) await triedEntry("pass", { change: cut("start-failed") });
    wait(3);
    expect(await next()).toBe("a on 3");
    wait(20);
    expect(await next()).toBe("e");
  });

  test("takes a head that has passed to the present base, when its author asks", async () => {
    await it.attempt("pass", { commit: BASE, git: { ref: BASE } });
    await tried("pass");
    it.history.push({ sha: sha(4), message: "" });
    wait(1);
    expect(await next()).toBe("");
    hub.comments.push({ pull: 1, login: "ada", body: "/assay retry", at: Date.now() });
    expect(await next()).toBe("a on 4");
  });

  test("tries again once for the author's comment, on the present base, and not for a stranger's", async () => {
    await it.attempt("pass", { commit: BASE, git: { ref: BASE } });
    for (const _ of [1, 2, 3]) await tried("pass", { change: cut("disk-low") });
    const comment = (login, body) => hub.comments.push({ pull: 1, login, body, at: Date.now() });
    wait(30);
    comment("eve", "/assay retry");
    comment("ada", "Should I say /assay retry?");
    expect(await next()).toBe("");
    comment("ada", " /assay retry\r\n");
    expect(await next()).toBe("a on 3");
    wait(1);
    await tried("pass", { change: cut("disk-low") });
    expect(await next()).toBe("");
  });
});
