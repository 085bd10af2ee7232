/** `assay rules --coverage`, on the starter's contract with a surface. */
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { assay, expectPass, folder } from "../support/cli.ts";
import { starterWith } from "../support/starter.ts";

const SURFACE = `surface: {
  operations: ["POST /notes", "GET /notes", "GET /ready", "DELETE /notes/{id}"],
  sockets: ["WS /feed"],
  fields: ["POST /notes text", "POST /notes colour"],
  leftOut: { "DELETE /notes/{id}": "Nothing uses it." },
},`;
const ONLY_THE_FORM = `rule({
  name: "only-the-form", promise: "The feed's frames are notes", wrongCases: ["announces-nothing"],
  judges: ["POST /notes text", "POST /notes colour"],
  check: (record) => equal("the count", { value: typeof record.frames("feed", Note), at: 0 }, "object"),
}),`;

const withSurface = (...more) =>
  starterWith(
    ["scenarios: [notes]", `${SURFACE} scenarios: [notes]`],
    ["rules: [", `rules: [${ONLY_THE_FORM}`],
    ...more,
  );

let [contract, out] = [];
beforeAll(async () => {
  [contract, out] = [withSurface(), join(folder(), "out")];
  expectPass(await assay(["run", "--contract", contract, "--out", out, "--json"]));
});

test("a rule gets credit for a reply that it judges, or an effect that the record bears out, and for no schema", async () => {
  const { json } = await assay(["rules", "--contract", contract, "--coverage", out, "--json"]);
  const parts = Object.fromEntries(
    [...json.operations, ...json.sockets, ...json.fields].map((each) => [each.name, each]),
  );
  expect(parts["GET /notes"].byReply).toEqual(["NOTES-001/survives-restart"]);
  expect(parts["WS /feed"]).toMatchObject({ byReply: [], byEffect: [] });
  expect(parts["POST /notes text"].byEffect).toEqual(["NOTES-001/only-the-form"]);
  expect(parts["POST /notes colour"]).toMatchObject({ byEffect: [], unconfirmed: ["NOTES-001/only-the-form"] });
});

test("what is left out is listed with its reason, or as having none", async () => {
  const { status, stdout } = await assay(["rules", "--contract", contract, "--coverage", out]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/GET \/ready\n +The contract gives no reason.\n +DELETE \/notes\/\{id\}\n +Nothing uses it./);
  expect(stdout).toContain("Sockets with a rule: 0 of 1");
});

test.for([
  ["a record of another contract", () => [withSurface(["Nothing uses", "None uses"]), out], "another version"],
  ["a contract with no surface", () => [starterWith(), out], "has no `surface`"],
  ["no record and no release", () => [contract], "--coverage EVIDENCE"],
  ["a part that the surface lacks", () => [withSurface(['judges: ["POST', 'judges: ["PUT']), out], "the surface lacks"],
])("%s is refused", async ([, given, message]) => {
  const [root, ...evidence] = given();
  const { status, stderr } = await assay(["rules", "--contract", root, "--coverage", ...evidence]);
  expect([status, stderr]).toEqual([64, expect.stringContaining(message)]);
});
