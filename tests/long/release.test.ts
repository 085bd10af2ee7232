import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  assay,
  descendants,
  expectBlocked,
  expectPass,
  failed,
  folder,
  judged,
  living,
  SERVE,
  start,
  write,
} from "../support/cli.ts";
import { smallBundle } from "../support/runs.ts";

const release = (version, ...more) => assay(["run", "--release", version, "--out", "out", "--json", ...more]);
const artifactOf = ({ json }) => join(process.env.ASSAY_CACHE, "artifacts", json.candidate.artifact);

describe("1.57.0, built with no sandbox", () => {
  let bare = {};

  test("passes with live-order failing, and says how it ran", async () => {
    bare = await release("1.57.0", "--no-sandbox", "--only", "WS-REPLAY-001");
    expectPass(bare);
    expect([bare.json.sandboxed, failed(bare.json)]).toEqual([false, ["WS-REPLAY-001/live-order"]]);
    await assay(["report", "out", "--out", "summary.md"], { cwd: bare.cwd });
    expect(readFileSync(join(bare.cwd, "summary.md"), "utf8")).toContain(
      "assay run --release 1.57.0 --no-sandbox --only WS-REPLAY-001\n",
    );
  });

  test("runs as --venv in the sandbox, and fails when live-order is required", async () => {
    const flags = ["--only", "WS-REPLAY-001", "--require", "WS-REPLAY-001/live-order", "--json"];
    const { status, json } = await assay(["run", "--venv", artifactOf(bare), ...flags]);
    expect([status, failed(json)]).toEqual([1, ["WS-REPLAY-001/live-order"]]);
    expect(json).toMatchObject({ sandboxed: true, candidate: { artifact: bare.json.candidate.artifact } });
  });

  test("is the wrong case of live-order, from the build that is there already", async () => {
    const bundle = JSON.parse(smallBundle(["WS-REPLAY-001"]));
    const [scenario] = bundle.manifest.scenarios;
    const rule = scenario.rules.find(({ id }) => id.endsWith("/live-order"));
    scenario.rules = [scenario.rules[0], { ...rule, wrongCases: [], otherWrongCases: [{ release: "1.57.0" }] }];
    const file = write(join(folder(), "bundle.json"), JSON.stringify(bundle));
    const { json, stderr } = await assay(["qualify", "--bundle", file, "--no-sandbox", "--command", SERVE, "--json"]);
    expect([json.problems, json.provedBy[rule.id]], stderr).toEqual([[], ["release"]]);
    expect([bare.json.stages.find(({ stage }) => stage === "build").cache, stderr]).toEqual([
      "cold",
      expect.stringContaining("Reusing the build of 1.57.0"),
    ]);
  });

  test("is built anew once the cache has been changed, and an interrupted build leaves nothing", async () => {
    appendFileSync(join(artifactOf(bare), "pyvenv.cfg"), "# changed\n");
    const rebuilding = start(["run", "--release", "1.57.0", "--no-sandbox", "--out", "out", "--json"]);
    await rebuilding.says("Building 1.57.0");
    rebuilding.child.kill("SIGINT");
    expectBlocked(await rebuilding.done, "interrupted");

    const confined = start(["run", "--release", "1.57.0", "--out", "out", "--json"]);
    await confined.says("Building 1.57.0");
    await expect.poll(() => descendants(confined.child.pid).length, { timeout: 60_000 }).toBeGreaterThan(7);
    const started = descendants(confined.child.pid);
    process.kill(-confined.child.pid, "SIGINT");
    expectBlocked(await confined.done, "interrupted");
    expectBlocked(await judged(join(confined.cwd, "out")), "interrupted");
    expect([living(started), readdirSync(join(process.env.ASSAY_CACHE, "drafts"))]).toEqual([[], []]);
  });
});

test("an unknown release, and an index that does not answer, are blocked", async () => {
  const unknown = await release("0.0.999");
  expectBlocked(unknown, "release-unknown");
  expect(readFileSync(join(unknown.cwd, "out/receipts.jsonl"), "utf8")).toContain('"outcome":"failed"');
  const env = { UV_OFFLINE: "1", UV_CACHE_DIR: folder() };
  expectBlocked(await assay(["run", "--release", "latest", "--json"], { env }), "fetch-failed");
});

test("the doctor finds this machine fit", async () => {
  const { status, json } = await assay(["doctor", "--json"]);
  expect(json.checks.filter(({ result }) => result !== "ok").map(({ name }) => name)).toEqual(["keys", "approval"]);
  expect(status).toBe(0);
});
