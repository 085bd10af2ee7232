/** These need the machine to themselves: beside other tests, a kill can come too late to prove anything. */
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { assay, CHECKOUT, expectPass, failed, judged, launch, rules } from "../support/cli.ts";
import { tryEditsOn } from "../support/edits.ts";
import { READINGS } from "../support/large-report.ts";
import {
  copyOfInstall,
  NO_FIRST_RUN,
  REPEATS_WHEN_JOINING,
  ROUTE_UNGUARDED,
  TITLE_SAVED_LATE,
} from "../support/real-faults.ts";
import { useSharedCache } from "../support/shared-cache.ts";

useSharedCache();

const release = (version, ...more) => assay(["run", "--release", version, "--out", "out", "--json", ...more]);
const artifactOf = ({ json }) => join(process.env.ASSAY_CACHE, "artifacts", json.candidate.artifact);

const rowsOf = (text) => [...text.matchAll(/^\| `([A-Z0-9-]+\/[a-z0-9-]+)`/gm)].map(([, id]) => id);
/** The later rows are races, and faults that depend on the machine. */
const [STEADY, VARYING] = readFileSync(join(CHECKOUT, "docs/findings.md"), "utf8").split("\n## Races").map(rowsOf);
const JOINING = "WS-LIVE-001/no-repeat-when-joining";

let whole = {};

test("1.58.2 passes the full contract and breaks just the rules in the findings", async () => {
  whole = await release("1.58.2");
  expectPass(whole);
  expect(whole.json.omitted).toEqual([]);
  // A silence proves nothing if the server had no core meanwhile.
  const starved = rules(whole.json).flatMap(({ id, code }) => (code === "machine-busy" ? id : []));
  expect(
    failed(whole.json)
      .filter((id) => !VARYING.includes(id))
      .sort(),
  ).toEqual(STEADY.filter((id) => !starved.includes(id)).sort());
  expect(whole.json).toMatchObject({
    sandboxed: true,
    source: { version: "1.58.2", cutOff: "2026-10-27T00:00:00.000Z" },
  });
});

// The tests that only read its evidence run side by side.
test.concurrent("its evidence passes when it is judged again", async () => {
  expectPass(await judged(join(whole.cwd, "out")));
});

test.concurrent("the page on coverage is true of its record, and has a reason for each part that is left out", async () => {
  const { stdout } = await assay(["rules", "--coverage", join(whole.cwd, "out"), "--markdown"]);
  expect(readFileSync(join(CHECKOUT, "docs/coverage.md"), "utf8")).toBe(stdout);
  expect(stdout).not.toContain("gives no reason");
});

test.concurrent("each rule that needs the real server holds on its good case, and fails with each of its edits", async () => {
  const { problems, tried } = await tryEditsOn(join(whole.cwd, "out"), rules(whole.json));
  expect(problems).toEqual([]);
  expect(tried).toBeGreaterThan(1000);
});

describe.concurrent("in its report", () => {
  let [browser, page] = [];
  beforeAll(async () => {
    expect((await assay(["report", "out"], { cwd: whole.cwd })).status).toBe(0);
    const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
    browser = await chromium.launch({ executablePath });
    page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    await page.goto(pathToFileURL(join(whole.cwd, "report.html")).href);
  });
  afterAll(() => browser?.close());
  for (const [title, read] of Object.entries(READINGS)) test.sequential(title, () => read(page));
});

test.concurrent("an exported script exits with 1 on it, with 0 once the fault is mended, and with 2 where there is no server", async () => {
  const rule = "RUN-VIA-CREATION-001/none-unasked";
  const [exported, ...copies] = await Promise.all([
    assay(["report", "out", "--rule", rule, "--out", "repro.py"], { cwd: whole.cwd }),
    copyOfInstall(artifactOf(whole), []),
    copyOfInstall(artifactOf(whole), [NO_FIRST_RUN]),
  ]);
  expect(exported.status, exported.stderr).toBe(0);
  const pythons = [...copies.map((copy) => join(copy, "bin/python")), "python3"];
  const env = { TMPDIR: whole.cwd };
  const runs = await Promise.all(pythons.map((python) => launch([python, "repro.py"], { cwd: whole.cwd, env }).done));
  expect(
    runs.map(({ status }) => status),
    runs.map(({ stdout }) => stdout).join(),
  ).toEqual([1, 0, 2]);
});

test("a copy of it fails for a late title, an unguarded route and a repeated event, and for nothing else", async () => {
  const copy = await copyOfInstall(artifactOf(whole), [TITLE_SAVED_LATE, ROUTE_UNGUARDED, REPEATS_WHEN_JOINING]);
  const only = ["WS-*", "AUTH-ROUTES-001", "STORE-KILL-001", "STORE-VIA-*"].flatMap((pattern) => ["--only", pattern]);
  const { status, json } = await assay(["run", "--venv", copy, ...only, "--require", JOINING, "--json"]);
  const required = rules(json).filter((rule) => rule.status === "required" && rule.result !== "pass");
  expect(status).toBe(1);
  expect(required.map(({ id, result }) => `${id} ${result}`)).toEqual([
    "WS-LIVE-001/no-repeat-when-joining fail",
    "AUTH-ROUTES-001/refuses-no-key fail",
    "STORE-KILL-001/settings-survive fail",
  ]);
});
