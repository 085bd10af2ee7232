import { copyFileSync, cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { candidateOf } from "../../dist/bin/flags/candidate.js";
import { CAUSES } from "../../dist/contracts/agent-server/explore/causes.js";
import { generate } from "../../dist/contracts/agent-server/explore/generate.js";
import { Configuration } from "../../dist/evidence-schema/configuration.js";
import { parseBundle, rulesOf } from "../../dist/evidence-schema/manifest.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { withReference } from "../../dist/tools/contract/faults.js";
import { explorer } from "../../dist/tools/explore/agent-server.js";
import { search } from "../../dist/tools/explore/search.js";
import { assay, CHECKOUT, failed, folder, judged, start, write } from "../support/cli.ts";

const explore = (...flags) => assay(["explore", "--seed", "1", "--jobs", "1", "--out", "out", "--json", ...flags]);

test("a seed gives the same sequences", () => {
  const sequences = generate(1, 30);
  expect([generate(1, 30), sequences.length]).toEqual([sequences, 30]);
  expect(generate(2, 30)).not.toEqual(sequences);
});

test("each rule that sets a cause aside is in the contract", () => {
  const stating = Object.values(CAUSES).flatMap(({ statedBy }) => statedBy ?? []);
  expect(rulesOf(parseBundle(builtInBundle()).manifest).map(({ id }) => id)).toEqual(expect.arrayContaining(stating));
});

test("the good server gives no finding, and nothing is logged or saved", async () => {
  const { status, json, cwd } = await explore("--sequences", "64", "--no-set-aside");
  expect([status, json.sequences, json.findings]).toEqual([0, 64, []]);
  expect([json.tried.pause.held, json.tried.accept.waiting].map((count) => count > 0)).toEqual([true, true]);
  expect([readdirSync(join(cwd, "out")), existsSync(join(process.env.ASSAY_HOME, "attempts"))]).toEqual([[], false]);
});

test("a fault is shrunk, repeated and saved, and its evidence, its command and its scenario file each show it", async () => {
  const { status, json, cwd } = await explore("--fault", "second-run-allowed", "--until-finding");
  const [finding] = json.findings;
  expect([status, finding]).toMatchObject([
    1,
    { cause: "one-run-at-a-time", kind: "sure", shrunk: true, summary: "create → ask (text, held) → run" },
  ]);
  const saved = join(cwd, finding.folder);
  const RULE = "EXPLORE-1/one-run-at-a-time";
  expect(failed((await judged(join(saved, "evidence"), "--bundle", join(saved, "bundle.json"))).json)).toContain(RULE);
  const again = finding.rerun.replace(/^assay /, "").split(" ");
  expect(failed((await assay([...again, "--json"], { cwd })).json)).toEqual([RULE]);

  const contracts = join(folder(), "contracts");
  for (const name of ["agent-server", "kit"])
    cpSync(join(CHECKOUT, "contracts", name), join(contracts, name), { recursive: true });
  copyFileSync(join(saved, "scenario.ts"), join(contracts, "agent-server/explore/found.ts"));
  write(
    join(contracts, "agent-server/index.ts"),
    `import { contract } from "../kit/index.ts";
    import found from "./explore/found.ts";
    import { launch } from "./launch.ts";
    const rules = found.rules.map((rule) => ({ ...rule, wrongCases: ["second-run-allowed"] }));
    export default contract({ name: "found", version: "1", launch, scenarios: [{ ...found, rules }] });`,
  );
  expect(
    failed(
      (await assay(["run", "--contract", join(contracts, "agent-server"), "--fault", "second-run-allowed", "--json"]))
        .json,
    ),
  ).toEqual([RULE]);
});

test("a fault that needs a neighbour is not called a race, and its command plays the neighbours too", async () => {
  const { json, cwd } = await explore("--fault", "secrets-shared", "--sequences", "16", "--until-finding");
  const { kind, rerun } = json.findings.find(({ cause }) => cause === "secret-reaches-command");
  expect([kind, rerun.includes("--only")]).toEqual(["unreproduced", false]);
  expect((await assay(rerun.replace(/^assay /, "").split(" "), { cwd })).status).toBe(1);
});

test("a search that played nothing is no pass", async () => {
  const { status, json } = await explore("--minutes", "0.000000000001");
  expect([status, json.sequences, json.blockers[0].code]).toEqual([2, 0, "not-observed"]);
});

test("a server that wedges cannot hold a search past its overtime, and what was cut off is no pass", async () => {
  const { sequences, unjudged, obstacle } = await search(explorer(), {
    candidate: await withReference(candidateOf({ fault: ["runs-share-a-lock"] }), {}, builtInBundle()),
    ...{ configuration: Configuration.parse({ deadlines: { wait: "1h" } }), sandboxed: false, jobs: 1 },
    ...{ seed: 1, seconds: 1, overtime: 1, sequences: Infinity, interrupt: new AbortController().signal },
    say: () => {},
  });
  expect([sequences + unjudged, obstacle.code]).toEqual([32, "not-observed"]);
});

test("what a proposed rule states is set aside, and the search goes on", async () => {
  const { status, json } = await explore("--fault", "pause-shows-running", "--sequences", "48", "--until-finding");
  expect([status, json.sequences]).toEqual([0, 48]);
  expect(json.findings).toMatchObject([
    { cause: "says-paused", setAside: true, statedBy: "CANCEL-PAUSE-001/says-paused" },
  ]);
});

test("Ctrl-C saves a finding as it stands, and without one the search is blocked", async () => {
  const stopped = async (text, ...flags) => {
    const run = start(["explore", "--seed", "1", "--out", "out", "--json", ...flags]);
    await run.says(text);
    run.child.kill("SIGINT");
    return run.done;
  };
  const [found, empty] = [await stopped("to shrink", "--fault", "delete-keeps-files"), await stopped("Playing")];
  expect([found.status, readdirSync(join(found.cwd, found.json.findings[0].folder))]).toEqual([
    1,
    ["bundle.json", "evidence", "scenario.ts"],
  ]);
  expect(found.json.findings[0].shrunk).toBe(false);
  expect([empty.status, empty.json.blockers[0].code]).toEqual([2, "interrupted"]);
});
