import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FAULTS } from "../../dist/contracts/agent-server/reference/faults.js";
import { inflate, loadBundle, validate } from "../../dist/contracts/kit/host.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { rulesOf } from "../../dist/evidence-schema/manifest.js";
import { shortfalls } from "../../dist/evidence-schema/qualification.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { assay, CHECKOUT } from "../support/cli.ts";

const { manifest, program } = loadBundle(builtInBundle(), sha256(builtInBundle()));
const rules = rulesOf(manifest);
const page = (name) => readFileSync(join(CHECKOUT, "docs", name), "utf8");

test("a rule does not qualify with no wrong case, or with one that fails another rule", () => {
  const scenarios = [
    {
      rules: [
        { id: "A-1/none", wrongCases: [] },
        { id: "A-1/blind", wrongCases: ["fault"] },
        { id: "A-1/wolf", wrongCases: ["fault"] },
      ],
    },
  ];
  const good = { "A-1/none": "pass", "A-1/blind": "pass", "A-1/wolf": "fail" };
  expect(shortfalls({ scenarios }, { good, faults: { fault: ["A-1/wolf"] } })).toEqual([
    "A-1/none has no wrong case",
    "A-1/blind does not fail with the fault fault",
    "A-1/wolf does not pass on the good server: fail",
  ]);
});

test("a common rule qualifies if its wrong case fails it in one scenario, and not if it does so in none", () => {
  const common = (id) => ({ rules: [{ id, common: true, wrongCases: ["fault"] }] });
  const scenarios = [common("A-1/all"), common("B-1/all")];
  const good = { "A-1/all": "pass", "B-1/all": "pass" };
  expect(shortfalls({ scenarios }, { good, faults: { fault: ["B-1/all"] } })).toEqual([]);
  expect(shortfalls({ scenarios }, { good, faults: { fault: ["B-1/other"] } })).toHaveLength(2);
});

test("a common rule's edit that fits no record is excused only while scenarios are left out", () => {
  const otherWrongCases = [{ edits: [{ change: "drop", label: "x" }] }];
  const scenarios = [{ rules: [{ id: "A-1/all", common: true, wrongCases: [], otherWrongCases }] }];
  const tried = (result) => ({
    good: { "A-1/all": "pass" },
    faults: {},
    cases: { "A-1/all": [{ name: 'edit: drop "x"', result }] },
  });
  expect(shortfalls({ scenarios }, tried("blocked"), { isPartial: true })).toEqual([]);
  expect(shortfalls({ scenarios }, tried("blocked"))).toHaveLength(1);
  expect(shortfalls({ scenarios }, tried("pass"), { isPartial: true })).toHaveLength(1);
});

test("each fault of the reference server is some rule's wrong case", () => {
  expect(new Set(rules.flatMap(({ wrongCases }) => wrongCases))).toEqual(new Set(Object.keys(FAULTS)));
});

test("no rule is true of an empty record", () => {
  const own = rules.filter(({ id }) => !id.endsWith("/completes"));
  const empty = { entries: [], calls: [], visits: [], validate, inflate };
  expect(own.filter(({ id }) => program.check(id, empty).code !== "not-observed")).toEqual([]);
});

test("the manual has the rules and each proposed rule", async () => {
  expect(page("rules.md")).toBe((await assay(["rules", "--markdown"])).stdout);
  const proposed = rules.filter(({ status }) => status === "proposed").map(({ id }) => id);
  expect(proposed.filter((id) => !page("findings.md").includes(`\`${id}\``))).toEqual([]);
});
