/** The check of a published release. */
import { expect, onTestFinished, test } from "vitest";
import { ledger, sha } from "../support/ledger.ts";

async function afterRunOfRelease(terms, tags) {
  const it = await ledger(undefined, terms);
  onTestFinished(it.hub.close);
  it.hub.tags = tags;
  const change = ({ provenance, binding }) => {
    provenance.source = { kind: "release", version: "1.2.3", cutOff: "2027-01-01T00:00:00Z" };
    Object.assign(binding.candidate, { kind: "release", revision: "1.2.3" });
  };
  const { troubles } = await it.publish({ runs: [await it.attempt("pass", { change })] });
  return [
    ...troubles.map(({ code }) => code),
    ...it.hub.checks.map(({ name, head_sha, output }) => [name, head_sha, output.title]),
  ];
}

test.for([
  ["a plain tag", { "1.2.3": { type: "commit", sha: sha(2) } }],
  ["an annotated tag", { "v1.2.3": { type: "tag", sha: sha(9), commit: sha(2) } }],
])("is posted on the commit of %s, under a name of its own", async ([, tags]) => {
  expect(await afterRunOfRelease({ releases: true }, tags)).toEqual([
    ["assay package", sha(2), expect.stringMatching(/^The published package. Pass/)],
  ]);
});

test("is not posted unless the owner has asked for it, or if there is no tag", async () => {
  expect(await afterRunOfRelease({}, { "v1.2.3": { sha: sha(2) } })).toEqual(["unpublishable"]);
  expect(await afterRunOfRelease({ releases: true }, {})).toEqual(["commit-unknown"]);
});
