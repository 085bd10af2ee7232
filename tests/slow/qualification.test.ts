import { expect, test } from "vitest";
import { assay } from "../support/cli.ts";

const namesRelease = ({ otherWrongCases = [] }) => otherWrongCases.some(({ release }) => release);
const needsMore = ({ sandbox, realOnly, rules }) => sandbox || realOnly || rules.some(namesRelease);

test("every rule that needs only Node passes on the good server, and fails with each of its wrong cases", {
  timeout: 600_000,
}, async () => {
  const { scenarios } = (await assay(["rules", "--json"])).json;
  const { status, json } = await assay(["qualify", "--no-sandbox", "--json"]);
  expect([json.problems, status]).toEqual([[], 0]);
  expect(Object.keys(json.provedBy).filter((id) => json.provedBy[id].length === 0)).toEqual([]);
  expect(json.omitted.sort()).toEqual(scenarios.filter(needsMore).map(({ id }) => id));
});
