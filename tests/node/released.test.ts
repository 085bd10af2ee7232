/** What a released version stored must open in every later one. Each folder of the fixtures is one version's. */
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { assay, CHECKOUT, expectPass, failed, folder } from "../support/cli.ts";

const FIXTURES = join(CHECKOUT, "tests/fixtures");

describe.for(readdirSync(FIXTURES))("what %s stored", (version) => {
  const cwd = join(FIXTURES, version);
  const trust = ["--trust", "owner.pub.pem", "--bundle", "bundle.json", "--json"];

  test("is judged as it was", async () => {
    const run = await assay(["judge", "evidence.tar.gz", "--current", "approval.json", ...trust], { cwd });
    expectPass(run);
    expect(failed(run.json)).toEqual(["WS-REPLAY-001/live-order", "WS-RESTART-001/live-order"]);
  });

  test("has a configuration that is still the approved one", async () => {
    const flags = ["--approval", "approval.json", "--config", "assay.yaml", ...trust];
    const { json } = await assay(["doctor", ...flags], { cwd, env: { PATH: "" } });
    expect(json.checks.at(-1)).toMatchObject({ result: "ok", detail: expect.stringContaining("assay.yaml") });
  });

  test("has an attempt log that is read whole", async () => {
    const ASSAY_HOME = folder();
    cpSync(join(cwd, "attempts"), join(ASSAY_HOME, "attempts"), { recursive: true });
    const { json } = await assay(["runs", "--json"], { env: { ASSAY_HOME } });
    expect(json).toMatchObject({ runs: [{ asked: "reference live-reordered", result: "pass" }], blockers: [] });
  });
});
