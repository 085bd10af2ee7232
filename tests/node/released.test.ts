/** What a released version stored must open in every later one. Each folder of the fixtures is one version's. */
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadBundle } from "../../dist/contracts/kit/host.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { findBundle } from "../../dist/platform/bundle-store.js";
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

describe("the released built-in bundles", () => {
  const released = join(CHECKOUT, "contracts/released");
  const names = readdirSync(released).filter((name) => name !== "README.md");

  test.for(names)("%s is named by its digest, is found with an empty store, and loads", (name) => {
    const bytes = readFileSync(join(released, name));
    const digest = sha256(bytes);
    expect(name).toBe(`${digest}.json`);
    expect(findBundle(digest, folder())?.equals(bytes)).toBe(true);
    expect(loadBundle(bytes, digest).manifest.name).toBe("openhands-agent-server");
  });

  test("are in the package", () => {
    const listing = execFileSync("npm", ["pack", "--dry-run", "--json", "--ignore-scripts"], { cwd: CHECKOUT });
    const packed = JSON.parse(listing)[0].files.map(({ path }) => path);
    expect(names).not.toEqual([]);
    for (const name of names) expect(packed).toContain(`contracts/released/${name}`);
  });
});
