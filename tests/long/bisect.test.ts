import { expect, test } from "vitest";
import { parseBundle } from "../../dist/evidence-schema/manifest.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { revisionsBetween } from "../../dist/tools/bisect/revisions.js";
import { quickScope } from "../../dist/tools/run/preflight.js";
import { assay } from "../support/cli.ts";
import { commit, referenceScript, tinyRepository } from "../support/repositories.ts";

const RULE = "LEGACY-EVENTS-001/resends-history";
const SCRIPT = "openhands-agent-server/script.py";

test("it names the first commit that fails, and the one before it that does not build", async () => {
  const { root, commit: from } = await tinyRepository(referenceScript());
  const last = commit(root, { "a.txt": "" });
  const unbuilt = commit(root, { [SCRIPT]: "raise SystemExit(1)" });
  const first = commit(root, { [SCRIPT]: referenceScript('["legacy-drops-event"]') });
  commit(root, { "b.txt": "" });
  const bisect = (...ends) => assay(["bisect", RULE, "--git", root, "--from", ends[0], "--to", ends[1], "--json"]);

  const { status, json } = await bisect(from, "main");
  expect([status, json]).toMatchObject([0, { first, last, before: "pass", after: "fail", skipped: [unbuilt] }]);
  expect(await bisect(first, "main")).toMatchObject({ status: 1, json: { first: null } });
  expect((await bisect("main", from)).stderr).toContain("must come before");
});

test("the releases between two are listed in order", async () => {
  const { launch } = parseBundle(builtInBundle()).manifest;
  const line = await revisionsBetween(quickScope(), launch, undefined, "1.57.0", "1.58.2");
  expect([line[0], ...line.slice(-3)]).toEqual(["1.57.0", "1.58.0", "1.58.1", "1.58.2"]);
  const npm = await revisionsBetween(quickScope(), { npm: { package: "node-red" } }, undefined, "4.1.7", "4.1.18");
  expect([npm[0], npm[1], npm.at(-1)]).toEqual(["4.1.7", "4.1.8", "4.1.18"]);
});
