import { expect, test } from "vitest";
import { assay } from "../support/cli.ts";
import { useSharedCache } from "../support/shared-cache.ts";

useSharedCache();

test("every rule that needs the sandbox and no real server passes on the reference server, and fails with each of its wrong cases", async () => {
  const { scenarios } = (await assay(["rules", "--json"])).json;
  const only = scenarios.filter(({ sandbox, realOnly }) => sandbox && !realOnly).flatMap(({ id }) => ["--only", id]);
  const { status, json } = await assay(["qualify", ...only, "--json"]);
  expect([json.problems, status, json.omitted.length]).toEqual([[], 0, scenarios.length - only.length / 2]);
});
