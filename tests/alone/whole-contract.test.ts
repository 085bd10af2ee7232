/** These need the machine to themselves: beside other tests, a kill can come too late to prove anything. */
import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  assay,
  CHECKOUT,
  descendants,
  expectBlocked,
  expectPass,
  failed,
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
