/** An owner who starts with a bundle of one scenario. */
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { assay, expectPass, folder, predicateOf, QUICK, writeQualification } from "../support/cli.ts";

test("a run of `pack --only` is a whole one, and its export can be judged on another machine", async () => {
  const cwd = folder();
  await assay(["pack", ...QUICK], { cwd });
  const { json } = await assay(["run", "--bundle", "bundle.json", "--out", "out", "--json"], { cwd });
  expect([json.result, json.scenarios.length, json.omitted]).toEqual(["pass", 1, []]);
  const trust = ["--trust", "out/owner.pub.pem"];
  await assay(["export", "out", ...trust, "--out", "exported"], { cwd });
  const elsewhere = { cwd, env: { ASSAY_HOME: folder() } };
  expectPass(
    await assay(
      ["judge", "exported/evidence.tar.gz", "--bundle", "exported/bundle.json", ...trust, "--json"],
      elsewhere,
    ),
  );
});

test("the reviews are short, and a renewal needs no qualification unless it stops a rule from counting", async () => {
  const cwd = folder();
  const approve = (...more) => assay(["approve", "--key", "keys/owner.pem", "--yes", ...more], { cwd });
  await assay(["keygen"], { cwd });
  await assay(["pack", ...QUICK], { cwd });
  writeQualification(join(cwd, "qualification.json"), readFileSync(join(cwd, "bundle.json")));
  const first = await approve("--keys", "keys", "--bundle", "bundle.json", "--repository", "a/b");
  expect(first.stdout).toContain("scenarios left out: WS-");
  expect(first.stdout).not.toContain("wrongCases");
  rmSync(join(cwd, "qualification.json"));
  expect((await approve("--releases")).status).toBe(0);
  expect((await approve("--propose", "LEGACY-EVENTS-001/resends-history")).stdout).toContain("unqualified");
  expect(predicateOf(readFileSync(join(cwd, "approval.json")))).toMatchObject({ version: 2, releases: true });

  await assay(["pack", "--only", "LEGACY-EVENTS-001,WS-REPLAY-001"], { cwd });
  writeQualification(join(cwd, "qualification.json"), readFileSync(join(cwd, "bundle.json")));
  const { stdout } = await approve("--bundle", "bundle.json");
  expect(stdout).toMatch(/New scenarios, and their promises\n +WS-REPLAY-001: /);
  expect(stdout).not.toContain("wrongCases");
});
