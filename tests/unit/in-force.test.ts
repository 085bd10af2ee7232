/** Which approval is in force, on literal values. */
import { expect, test } from "vitest";
import { approvalAtStart, checkMayRunUnder, firstMerged } from "../../evidence-schema/in-force.ts";

const VALID = { notBefore: "2027-01-01T00:00:00Z", notAfter: "2027-02-01T00:00:00Z" };
const approval = (version, more) => ({
  digest: JSON.stringify([version, more]),
  predicate: { version, repository: "a/b", ...VALID, ...more },
});
function outcome(work) {
  try {
    return work();
  } catch (error) {
    return error.code;
  }
}

test.each([
  ["nothing stored", approval(1), undefined, 1],
  ["an earlier one stored", approval(2), approval(1), 2],
  ["a later one stored", approval(1), approval(2), 2],
  ["another of the same version stored", approval(2), approval(2, { previous: "x" }), "approval-superseded"],
  ["one for another repository stored", approval(1), approval(2, { repository: "a/c" }), "not-approved"],
  ["its own renaming stored", approval(1), approval(2, { repository: "a/c", previous: approval(1).digest }), 2],
  ["a self-approval", approval(1, { selfApproved: true }), undefined, "not-approved"],
  ["a successor that is not in force", approval(2, { pull: 7 }), approval(1), "not-approved"],
  ["a successor that is in force", approval(2, { pull: 7 }), approval(2, { pull: 7 }), 2],
])("the approval at the start, with %s", (_, given, stored, expected) => {
  expect(outcome(() => approvalAtStart(given, stored).predicate.version)).toBe(expected);
});

test.each([
  ["a later approval", {}, "approval-superseded"],
  ["the same version", { version: 1 }, undefined],
  ["another owner's approval", { owner: "other" }, undefined],
  ["another repository's approval", { repository: "a/c" }, undefined],
  ["a successor, for its pull request", { pull: 7 }, undefined],
  ["a successor, for the day", { pull: 7, daily: true }, "approval-superseded"],
])("a run after one under %s", (_, more, expected) => {
  const runs = [{ owner: "owner", repository: "a/b", version: 2, ...more }];
  expect(outcome(() => checkMayRunUnder(approval(1).predicate, "owner", runs, new Date("2027-01-15")))).toBe(expected);
});

test("of several successors, the one that merged first comes into force", () => {
  const merges = [undefined, "2027-01-03T00:00:00Z", "2027-01-02T00:00:00Z"].map((mergedAt, index) => ({
    successor: approval(2, { pull: index + 1 }),
    mergedAt,
  }));
  expect([firstMerged(merges).predicate.pull, firstMerged(merges.slice(0, 1))]).toEqual([3, undefined]);
});
