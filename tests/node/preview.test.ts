/** `assay judge --contract`: edited rules on an old record. */
import { appendFileSync, cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { newSigningKey, publicPem } from "../../dist/evidence-schema/keys.js";
import { Verdict } from "../../dist/evidence-schema/verdict.js";
import { signApproval } from "../../dist/owner/approval.js";
import { assay, codes, expectPass, folder, predicateOf, write } from "../support/cli.ts";
import { placeOf, starterWith } from "../support/starter.ts";
import { READY_STEP, twoScenarios } from "../support/two-scenarios.ts";

let old = "";
beforeAll(async () => {
  old = join(folder(), "old");
  // The run has a home of its own, so no preview can find the old bundle.
  const env = { ASSAY_HOME: folder() };
  expectPass(await assay(["run", "--contract", twoScenarios(READY_STEP), "--out", old, "--json"], { env }));
});

const preview = (evidence, root, ...more) => assay(["judge", evidence, "--contract", root, ...more]);
const results = ({ previewed }) => previewed.flatMap(({ rules }) => rules).map(({ id, result }) => `${id} ${result}`);

function copyOfOld() {
  const copy = folder();
  cpSync(old, copy, { recursive: true });
  return copy;
}

test("a new rule is applied, a removed rule and scenario are not, and nothing looks like a verdict", async () => {
  const root = starterWith(["survives-restart", "lists-nothing"], ["[added.value]", "[]"]);
  const { status, json, cwd } = await preview(old, root, "--json", "--out", "out");
  expect([status, json.format, json.wouldBe]).toEqual([1, "assay.preview/1", "fail"]);
  expect(results(json)).toEqual(["NOTES-001/completes pass", "NOTES-001/lists-nothing fail"]);
  expect([json.result, json.scenarios, Verdict.safeParse(json).success]).toEqual([undefined, undefined, false]);
  expect(readdirSync(join(cwd, "out"))).toEqual(["preview.json"]);
  expect(JSON.parse(readFileSync(join(cwd, "out/preview.json"), "utf8"))).toEqual(json);
});

test("an edited drive and a new scenario need a new run, and the other scenario is still previewed", async () => {
  const third = ["[notes, second]", '[notes, second, { ...second, id: "THIRD-001" }]'];
  const root = twoScenarios(READY_STEP, ['nonce("text")', 'nonce("other")'], third);
  const { status, stdout } = await preview(old, root);
  expect(status).toBe(2);
  expect(stdout).toContain("pass    SECOND-001");
  expect(stdout).toContain("PREVIEW, NO VERDICT  This record would be blocked.");
  expect(stdout).toMatch(/Needs a new run: NOTES-001\n.*the step "add" \(request\), .* with other content/);
  expect(stdout).toContain("Needs a new run: THIRD-001\n    It is not in the record.");
  expect(stdout).not.toContain("verifier");

  const only = await preview(old, root, "--only", "SECOND", "--json");
  expect([only.status, results(only.json)]).toEqual([0, ["SECOND-001/completes pass"]]);
});

test("an exception in a rule or in a drive names its file and line", async () => {
  const root = twoScenarios("null.inDrive;", ["[added.value]", "[added.value.no.field]"]);
  const { status, json } = await preview(old, root, "--json");
  expect([status, codes(json)]).toEqual([2, ["contract-error"]]);
  expect(json.blockers[0].reason).toContain(`(at ${placeOf(root, "no.field")})`);
  expect(json.needNewRun[0].reason).toContain(`(at ${placeOf(root, "null.inDrive")})`);
});

test("the proofs are checked, and unreadable evidence gives no verdict either", async () => {
  const forged = copyOfOld();
  appendFileSync(join(forged, "record.jsonl"), "{}\n");
  const { status, json } = await preview(forged, starterWith(), "--json");
  expect([status, json.wouldBe, codes(json)[0]]).toEqual([2, "blocked", "digest-mismatch"]);
  const empty = await preview(folder(), starterWith(), "--json");
  expect([empty.status, empty.json.format, codes(empty.json)]).toEqual([2, "assay.preview/1", ["evidence-unreadable"]]);
});

test("it is refused under an owner's approval, and a verdict still needs --trust", async () => {
  const approved = copyOfOld();
  const owner = newSigningKey();
  const approval = { ...predicateOf(readFileSync(join(old, "approval.dsse.json"))), selfApproved: false };
  write(join(approved, "approval.dsse.json"), (await signApproval(approval, owner)).envelope);
  const key = write(join(approved, "owner.pub.pem"), publicPem(owner));
  for (const trust of [[], ["--trust", key]]) {
    const { status, stdout, stderr } = await preview(approved, starterWith(), ...trust);
    expect([status, stdout]).toEqual([64, ""]);
    expect(stderr).toContain("--contract is for self-approved runs");
  }
  expect(await assay(["judge", old])).toMatchObject({ status: 64, stderr: expect.stringContaining("--trust") });
});
