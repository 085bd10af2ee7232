import { expect, test } from "vitest";
import { FAULTS } from "../../dist/contracts/agent-server/reference/faults.js";
import { loadBundle, validate } from "../../dist/contracts/kit/host.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { rulesOf } from "../../dist/evidence-schema/manifest.js";
import { builtInBundle } from "../../dist/runner/bundles.js";
import { failed } from "../support/cli.ts";
import { runHere } from "../support/runs.ts";

const { manifest, program } = loadBundle(builtInBundle(), sha256(builtInBundle()));
const rules = rulesOf(manifest);

test("each rule has a wrong case, and each fault is one", () => {
  expect(rules.filter(({ wrongCases }) => wrongCases.length === 0)).toEqual([]);
  expect(new Set(rules.flatMap(({ wrongCases }) => wrongCases))).toEqual(new Set(Object.keys(FAULTS)));
});

test("no rule is true of an empty record", () => {
  const own = rules.filter(({ id }) => !id.endsWith("/completes"));
  const found = own.map(({ id }) => program.check(id, { entries: [], calls: [], validate }).code);
  expect(found).toEqual(own.map(() => "not-observed"));
});

test.for(Object.keys(FAULTS))("%s fails its rules", async (fault) => {
  const caught = rules.filter(({ wrongCases }) => wrongCases.includes(fault));
  const only = caught.map(({ id }) => id.split("/")[0]);
  const { verdict } = await runHere({ faults: [fault], only, settings: { deadlines: { wait: 4 } } });
  expect(failed(verdict)).toEqual(expect.arrayContaining(caught.map(({ id }) => id)));
  expect(verdict.result).toBe(caught.some(({ status }) => status === "required") ? "fail" : "pass");
});
