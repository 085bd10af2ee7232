import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  assay,
  CHECKOUT,
  descendants,
  expectBlocked,
  expectPass,
  failed,
  folder,
  judged,
  living,
  QUICK,
  rules,
  start,
} from "../support/cli.ts";
import { copyOfInstall, REPEATS_WHEN_JOINING, ROUTE_UNGUARDED, TITLE_SAVED_LATE } from "../support/real-faults.ts";

const release = (version, ...more) => assay(["run", "--release", version, "--out", "out", "--json", ...more]);
const caches = ({ json }) => Object.fromEntries(json.stages.map(({ stage, cache }) => [stage, cache]));
const artifactOf = ({ json }) => join(process.env.ASSAY_CACHE, "artifacts", json.candidate.artifact);

const FINDINGS = [
  ...readFileSync(join(CHECKOUT, "docs/findings.md"), "utf8").matchAll(/^\| `([A-Z0-9-]+\/[a-z-]+)`/gm),
].map(([, id]) => id);
const RACES = ["WS-LIVE-001/no-repeat-when-joining"];

let cold = {};

test("1.58.2 passes the full contract and breaks just the rules in the findings", async () => {
  cold = await release("1.58.2");
  expectPass(cold);
  expect(cold.json.omitted).toEqual([]);
  expect(
    failed(cold.json)
      .filter((id) => !RACES.includes(id))
      .sort(),
  ).toEqual(FINDINGS.filter((id) => !RACES.includes(id)).sort());
  expect(cold.json).toMatchObject({
    sandboxed: true,
    source: { version: "1.58.2", cutOff: "2026-10-27T00:00:00.000Z" },
  });
  expectPass(await judged(join(cold.cwd, "out")));
});

test("in the full contract, a copy of it fails for a late title, an unguarded route and a repeated event, and for nothing else", async () => {
  const copy = await copyOfInstall(artifactOf(cold), [TITLE_SAVED_LATE, ROUTE_UNGUARDED, REPEATS_WHEN_JOINING]);
  const { status, json } = await assay(["run", "--venv", copy, "--require", RACES[0], "--json"]);
  const required = rules(json).filter((rule) => rule.status === "required" && rule.result !== "pass");
  expect([status, json.omitted]).toEqual([1, []]);
  expect(required.map(({ id, result }) => `${id} ${result}`)).toEqual([
    "WS-LIVE-001/no-repeat-when-joining fail",
    "AUTH-ROUTES-001/refuses-no-key fail",
    "STORE-KILL-001/settings-survive fail",
  ]);
});

test("the build is used again, unless the cache was changed", async () => {
  const warm = await release("1.58.2", ...QUICK);
  expectPass(warm);
  expect(warm.json.candidate).toEqual(cold.json.candidate);
  expect([caches(cold).build, caches(warm).build]).toEqual(["cold", "warm"]);

  appendFileSync(join(artifactOf(cold), "pyvenv.cfg"), "# changed\n");
  const rebuilding = start(["run", "--release", "1.58.2", "--out", "out", "--json"]);
  await rebuilding.says("Building 1.58.2");
  await expect.poll(() => descendants(rebuilding.child.pid).length, { timeout: 60_000 }).toBeGreaterThan(6);
  const started = descendants(rebuilding.child.pid);
  process.kill(-rebuilding.child.pid, "SIGINT");
  expectBlocked(await rebuilding.done, "interrupted");
  expectBlocked(await judged(join(rebuilding.cwd, "out")), "interrupted");
  expect([living(started), readdirSync(join(process.env.ASSAY_CACHE, "drafts"))]).toEqual([[], []]);
});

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
