/** Whenever a controller dies, the next one logs the failure that its record shows. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AttemptLog } from "../../dist/controller/state/attempts.js";
import { recover } from "../../dist/controller/state/recovery.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { newSigningKey } from "../../dist/evidence-schema/keys.js";
import { judgeAbandoned } from "../../dist/tools/judge/abandoned.js";
import { assay, CHECKOUT, expectPass, folder, launch, predicateOf, QUICK, write } from "../support/cli.ts";

const RULE = "LEGACY-EVENTS-001/resends-history";
const dieAt = (words, env) =>
  launch([process.execPath, join(CHECKOUT, "tests/support/dying-controller.mjs"), words], { env }).done;
const runsOf = async (env) => (await assay(["runs", "--json"], { env })).json.runs;
const eventsOf = (home) => new AttemptLog(home).entries().map(({ envelope }) => predicateOf(envelope).event);

test.for([
  ["before the seal", "Collecting"],
  ["between the seal and the verdict", "Never said"],
])("a controller dies %s, and so does the first that recovers its run", async ([, words]) => {
  const env = { ASSAY_HOME: folder() };
  await dieAt(words, env);
  await dieAt("Removing", env);
  expect(await runsOf(env)).toMatchObject([{ state: "unfinished" }]);

  expectPass(await assay(["run", "--json", ...QUICK], { env }));
  const [crashed] = await runsOf(env);
  expect(crashed).toMatchObject({ state: "abandoned", result: "blocked", failed: [RULE] });
  expect(eventsOf(env.ASSAY_HOME)[2].archive).toBe(sha256(readFileSync(crashed.evidence)));
  expect(readdirSync(join(env.ASSAY_HOME, "leases"))).toEqual([]);
});

test("the lease stays until the abandoned run is logged", async () => {
  const home = folder();
  await dieAt("Collecting", { ASSAY_HOME: home });
  const leases = [];
  const judgeAndLook = (evidence, owner) => {
    leases.push(...readdirSync(join(home, "leases")));
    return judgeAbandoned(evidence, owner);
  };
  // With a key that cannot sign, the recovery stops just before it would have logged.
  await recover(home, undefined, { say: () => {}, judgeAbandoned: judgeAndLook });
  expect([leases.length, readdirSync(join(home, "leases"))]).toEqual([1, leases]);

  await recover(home, newSigningKey(), { say: () => {}, judgeAbandoned });
  expect(eventsOf(home).slice(2)).toMatchObject([{ kind: "abandoned", failed: [RULE] }]);
});

test("a run whose clean-up fails keeps its lease, and the next run clears up without logging it again", async () => {
  const env = { ASSAY_HOME: folder(), ASSAY_CACHE: folder() };
  // Root can remove any folder, so it is the call of `rm` that is made to fail.
  const noRm = write(
    join(folder(), "no-rm.cjs"),
    `const children = require("node:child_process");
     const { promisify } = require("node:util");
     const works = children.execFile[promisify.custom];
     const fails = (file, args, ...more) => args.at(-1).endsWith("/work") ? Promise.reject(new Error("rm failed")) : works(file, args, ...more);
     children.execFile = Object.assign(children.execFile.bind(), { [promisify.custom]: fails });
     require("node:module").syncBuiltinESMExports();`,
  );
  const { json } = await assay(["run", "--fault", "legacy-reordered", "--json", ...QUICK], {
    env: { ...env, NODE_OPTIONS: `--require ${noRm}` },
  });
  const work = join(env.ASSAY_HOME, "runs", json.run, "work");
  expect([existsSync(work), readdirSync(join(env.ASSAY_HOME, "leases"))]).toEqual([true, [json.run]]);

  expectPass(await assay(["run", "--json", ...QUICK], { env }));
  expect([existsSync(work), readdirSync(join(env.ASSAY_HOME, "leases"))]).toEqual([false, []]);
  expect(existsSync(json.storage)).toBe(true);
  expect(eventsOf(env.ASSAY_HOME).map(({ kind }) => kind)).not.toContain("abandoned");
  expect((await runsOf(env))[0]).toMatchObject({ state: "ended", failed: [RULE] });
});
