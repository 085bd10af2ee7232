import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { packArchive, unpackArchive } from "../../dist/evidence-schema/archive.js";
import { assay, write } from "../support/cli.ts";
import { cut, ledger, RULE, sha } from "../support/ledger.ts";

let [it, hub] = [];
beforeEach(async () => {
  it = await ledger();
  ({ hub } = it);
});
afterEach(() => {
  hub.close();
  expect(hub.refused).toEqual([]);
});

async function commitCheck(commit = sha(1)) {
  expect((await it.publish()).troubles).toEqual([]);
  const [check, ...more] = hub.on(commit);
  expect(more).toEqual([]);
  return check && { conclusion: check.conclusion, ...check.output };
}
const archiveOf = (run) => join(it.controller, "runs", run, "evidence.tar.gz");

test("a publisher that goes on keeps the attempts that it has judged, as the log grows", async () => {
  const round = await it.follow();
  await it.attempt("fail");
  await round([]);
  await it.attempt("pass", { change: cut("verifier-lost") });
  expect((await round([])).checks).toMatchObject([{ conclusion: "failure" }]);
});

test("an image's failure counts even if that run named no commit", async () => {
  const digest = "d".repeat(64);
  const under = { images: [digest] };
  const ofImage = (commit) => (parts) => {
    parts.provenance.source = { kind: "image", name: "server", digest, commit };
    Object.assign(parts.binding.candidate, { kind: "image", revision: `server@sha256:${digest}` });
  };
  await it.attempt("fail", { under, change: ofImage(undefined) });
  await it.attempt("pass", { under, change: ofImage(sha(1)) });
  const { checks } = await it.publish({ approval: await it.sign(under) });
  expect(checks).toMatchObject([{ conclusion: "failure", output: { title: expect.stringMatching(/^Flaky/) } }]);
});

describe("one attempt", () => {
  test("that passes is green on its commit, with the digests and the way to the evidence", async () => {
    const run = await it.attempt("pass");
    const { conclusion, summary } = await commitCheck();
    expect(conclusion).toBe("success");
    for (const name of ["sha256", "artifact", "approval", "bundle", "configuration", "seal"])
      expect(summary).toMatch(new RegExp(`^${name} +[0-9a-f]{64}$`, "m"));
    expect(summary).toContain(`assay runs fetch ${run}`);
    expect(summary).toContain("0 proposed rules failed");
    expect(hub.scope).toEqual({ repositories: ["server"], permissions: { checks: "write", contents: "read" } });
  });

  test("that fails is red and names the rule, whatever the log claims", async () => {
    await it.attempt("fail", { logged: { result: "pass", failed: [] } });
    expect(await commitCheck()).toMatchObject({ conclusion: "failure", summary: expect.stringContaining(RULE) });
  });

  test("that is blocked needs action, and says what to do", async () => {
    await it.attempt("pass", { change: cut("verifier-lost") });
    expect(await commitCheck()).toMatchObject({
      conclusion: "action_required",
      title: "Blocked: verifier-lost",
      summary: expect.stringContaining("what to do"),
    });
  });

  test("is not green with the evidence of another", async () => {
    const [good, bad] = [await it.attempt("pass", { commit: sha(2) }), await it.attempt("fail")];
    write(archiveOf(bad), await it.records.evidence(good));
    expect(await commitCheck()).toMatchObject({ conclusion: "action_required", title: "Blocked: proof-foreign" });
  });

  const asRelease = (parts) => {
    parts.provenance.source = { kind: "release", version: "1.0.0", cutOff: parts.binding.startedAt };
    Object.assign(parts.binding.candidate, { kind: "release", revision: "1.0.0" });
  };
  test.each([
    ["self-approved", { under: { selfApproved: true } }],
    ["not under approval 1", { under: { version: 7 } }],
    ["no commit that the controller built", { change: asRelease }],
    ["the approved controller did not log it", { signer: "stranger" }],
  ])("is refused when it is %s", async (reason, how) => {
    const { troubles } = await it.publish({ runs: [await it.attempt("pass", how)] });
    expect(troubles).toEqual([{ code: "unpublishable", reason: expect.stringContaining(reason) }]);
    expect(await commitCheck()).toBeUndefined();
  });

  test("is refused when it is not in the log", async () => {
    expect((await it.publish({ runs: ["run-9"] })).troubles[0].code).toBe("unpublishable");
  });
});

describe("a pass after a failure", () => {
  test.each([
    ["of the same commit", {}],
    ["of another commit with the same tree", { commit: sha(2), tree: sha(1) }],
    ["that ended blocked", { change: cut("interrupted") }],
    ["under an earlier approval of the same bundle", { under: { notBefore: "2020-01-01T00:00:00Z" } }],
    ["that the log does not own up to", { logged: { result: "blocked", failed: [] } }],
  ])("%s is flaky, however often it is tried", async (_, how) => {
    const run = await it.attempt("fail", how);
    for (let tries = 0; tries < 2; tries += 1) {
      await it.attempt("pass");
      expect(await commitCheck()).toMatchObject({
        conclusion: "failure",
        title: expect.stringContaining("Flaky"),
        summary: expect.stringContaining(`failed ${RULE} in the run ${run}`),
      });
    }
  });

  test("of another tree is a pass", async () => {
    await it.attempt("fail", { commit: sha(2) });
    await it.attempt("pass");
    expect((await commitCheck()).conclusion).toBe("success");
  });

  test("is a pass once the owner, and nobody else, has waived the failure", async () => {
    const run = await it.attempt("fail");
    await it.waive(run, "controller");
    await it.attempt("pass");
    expect((await commitCheck()).conclusion).toBe("failure");
    await it.waive(run);
    expect(await commitCheck()).toMatchObject({
      conclusion: "success",
      summary: expect.stringContaining("The disk was"),
    });
  });

  test("is not a pass when that failure's evidence is removed or changed", async () => {
    const run = await it.attempt("fail", { logged: { failed: [] } });
    const evidence = await unpackArchive(await it.records.evidence(run));
    write(archiveOf(run), await packArchive(new Map(evidence).set("record.jsonl", Buffer.from(""))));
    await it.attempt("pass");
    expect((await commitCheck()).title).toBe("Blocked: history-unproven");
    rmSync(archiveOf(run));
    await it.attempt("pass");
    expect((await commitCheck()).title).toBe("Blocked: history-unproven");
  });

  test.each([
    ["out of its middle", ["00000000", "00000001", "00000002"]],
    ["off its end", ["00000003", "00000004", "00000005"]],
  ])("is not a pass when entries of the log are taken %s", async (_, names) => {
    await it.attempt("fail");
    await it.attempt("fail");
    await it.publish();
    for (const name of names) rmSync(join(it.controller, "attempts", `${name}.dsse.json`));
    await it.attempt("pass");
    expect((await it.publish()).troubles[0].code).toBe("log-invalid");
    expect(hub.on(sha(1)).map(({ conclusion }) => conclusion)).toEqual(["failure"]);
  });
});

test("a waiver alone makes no pass", async () => {
  await it.waive(await it.attempt("fail"));
  expect((await commitCheck()).conclusion).toBe("failure");
});

test("a green commit turns red when the same tree fails later, and stays green after a blocked attempt", async () => {
  await it.attempt("pass");
  await it.attempt("pass", { change: cut("verifier-lost") });
  expect((await commitCheck()).conclusion).toBe("success");
  await it.attempt("fail", { commit: sha(2), tree: sha(1) });
  expect((await commitCheck()).conclusion).toBe("failure");
});

test("a second kill by the memory cap is a finding about the source", async () => {
  await it.attempt("pass", { change: cut("memory-cap") });
  expect((await commitCheck()).summary).not.toContain("Finding");
  await it.attempt("pass", { change: cut("memory-cap") });
  expect(await commitCheck()).toMatchObject({
    conclusion: "action_required",
    summary: expect.stringContaining("**Finding:** the memory cap has ended 2 runs"),
  });
});

test("the command judges evidence or the whole log, and a dry run sends and keeps nothing", async () => {
  const run = await it.attempt("fail");
  const publish = (...more) =>
    assay(["publish", "--trust", "owner.pub.pem", ...more], { cwd: it.cwd, env: { ASSAY_HOME: it.controller } });
  const dry = await publish("--dry-run", archiveOf(run));
  expect([dry.status, hub.requests]).toEqual([1, []]);
  expect(dry.stdout).toContain(`Would post "assay" on ${sha(1)}: failure`);
  await publish("--dry-run");
  const { status, json } = await publish(...hub.flags, "--json");
  expect([status, json.checks.length]).toEqual([1, 1]);
  expect(dry.stdout).toContain(hub.checks[0].output.summary);
  expect((await publish()).status).toBe(64);
});
