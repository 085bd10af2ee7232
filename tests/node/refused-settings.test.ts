/** Settings under which a good server would fail are refused wherever a run or an approval begins. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Configuration } from "../../dist/evidence-schema/configuration.js";
import { parsePrivateKey } from "../../dist/evidence-schema/keys.js";
import { pin, signApproval } from "../../dist/owner/approval.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import {
  approve,
  assay,
  expectBlocked,
  expectPass,
  folder,
  judged,
  predicateOf,
  QUICK,
  write,
} from "../support/cli.ts";
import { runHere } from "../support/runs.ts";

test.for([
  ["run", 'environment: { OH_MAX_CONCURRENT_RUNS: "10" }', "environment.OH_MAX_CONCURRENT_RUNS"],
  ["run", "deadlines: { wait: 1ms }", "deadlines.wait"],
  ["run", "limits: { message: 10 }", "limits.message"],
  ["explore", "limits: { message: 10 }", "limits.message"],
])("a self-approved %s with %s is wrong usage", async ([command, settings, named]) => {
  const { status, stderr } = await assay([command, "--config", write(join(folder(), "assay.yaml"), settings)]);
  expect([status, stderr]).toEqual([64, expect.stringContaining(named)]);
});

test("they are not approved, and an earlier approval of them starts no run", async () => {
  const cwd = folder();
  const flags = await approve(cwd, "--repository", "acme/server");
  write(join(cwd, "bad.yaml"), "limits: { message: 10 }");
  const again = await assay(["approve", "--key", "keys/owner.pem", "--config", "bad.yaml", "--yes"], { cwd });
  expect([again.status, again.stderr]).toEqual([64, expect.stringContaining("limits.message")]);

  const read = (name) => readFileSync(join(cwd, name), "utf8");
  const terms = pin(builtInBundle(), Configuration.parse({ limits: { message: 10 } }));
  const earlier = await signApproval(
    { ...predicateOf(read("approval.json")), ...terms },
    parsePrivateKey(read("keys/owner.pem")),
  );
  write(join(cwd, "approval.json"), earlier.envelope);
  expectBlocked(await assay(["run", ...flags, ...QUICK, "--json"], { cwd }), "not-approved", /limits\.message/);
  const { checks } = (await assay(["doctor", ...flags, "--json"], { cwd })).json;
  expect(checks.at(-1)).toMatchObject({
    name: "configuration",
    result: "fault",
    detail: expect.stringContaining("limits.message"),
  });
});

test("evidence that was made under such settings still opens", async () => {
  const { out } = await runHere({ only: ["LEGACY-EVENTS-001"], settings: { limits: { message: "512K" } } });
  expectPass(await judged(out));
});
