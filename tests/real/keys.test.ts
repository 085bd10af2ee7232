/** An approved run needs the sandbox. The rest of what keeps the keys apart is tested with Node alone. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { approve, expectPass, folder, QUICK } from "../support/cli.ts";
import { observed } from "../support/observed.ts";

test("each command of an approved run opens only its own role's key, and runs no bundle", async () => {
  const cwd = folder();
  const flags = await approve(cwd, "--repository", "acme/server");
  const run = await observed(["run", ...flags, ...QUICK, "--shard", "1/1", "--out", "out", "--json"], { cwd });
  expectPass(run);
  expect(run.seen).toEqual(["controller.pem"]);

  const joined = await observed(["join", "out", ...flags, "--json"], { cwd });
  expectPass(joined);
  expect(joined.seen).toEqual(["controller.pem"]);

  const exporting = ["export", "out", "--trust", "keys/owner.pub.pem", "--shard", "1/1"];
  const signedByTheRun = await observed([...exporting, "--out", "one"], { cwd });
  expect([signedByTheRun.status, signedByTheRun.seen]).toEqual([0, []]);
  const signedNow = await observed([...exporting, "--out", "two", "--key", join(cwd, "keys/judge.pem")], { cwd });
  expect([signedNow.status, signedNow.seen]).toEqual([0, ["judge.pem"]]);
});
