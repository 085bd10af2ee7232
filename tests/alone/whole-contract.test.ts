/** These need the machine to themselves: beside other tests, a kill can come too late to prove anything. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { assay, CHECKOUT, expectPass, failed, judged, rules } from "../support/cli.ts";
import { copyOfInstall, REPEATS_WHEN_JOINING, ROUTE_UNGUARDED, TITLE_SAVED_LATE } from "../support/real-faults.ts";
import { useSharedCache } from "../support/shared-cache.ts";

useSharedCache();

const release = (version, ...more) => assay(["run", "--release", version, "--out", "out", "--json", ...more]);
const artifactOf = ({ json }) => join(process.env.ASSAY_CACHE, "artifacts", json.candidate.artifact);

const FINDINGS = [
  ...readFileSync(join(CHECKOUT, "docs/findings.md"), "utf8").matchAll(/^\| `([A-Z0-9-]+\/[a-z-]+)`/gm),
].map(([, id]) => id);
const RACES = ["WS-LIVE-001/no-repeat-when-joining"];

let whole = {};

test("1.58.2 passes the full contract and breaks just the rules in the findings", async () => {
  whole = await release("1.58.2");
  expectPass(whole);
  expect(whole.json.omitted).toEqual([]);
  expect(
    failed(whole.json)
      .filter((id) => !RACES.includes(id))
      .sort(),
  ).toEqual(FINDINGS.filter((id) => !RACES.includes(id)).sort());
  expect(whole.json).toMatchObject({
    sandboxed: true,
    source: { version: "1.58.2", cutOff: "2026-10-27T00:00:00.000Z" },
  });
  expectPass(await judged(join(whole.cwd, "out")));
});

test("in the full contract, a copy of it fails for a late title, an unguarded route and a repeated event, and for nothing else", async () => {
  const copy = await copyOfInstall(artifactOf(whole), [TITLE_SAVED_LATE, ROUTE_UNGUARDED, REPEATS_WHEN_JOINING]);
  const { status, json } = await assay(["run", "--venv", copy, "--require", RACES[0], "--json"]);
  const required = rules(json).filter((rule) => rule.status === "required" && rule.result !== "pass");
  expect([status, json.omitted]).toEqual([1, []]);
  expect(required.map(({ id, result }) => `${id} ${result}`)).toEqual([
    "WS-LIVE-001/no-repeat-when-joining fail",
    "AUTH-ROUTES-001/refuses-no-key fail",
    "STORE-KILL-001/settings-survive fail",
  ]);
});
