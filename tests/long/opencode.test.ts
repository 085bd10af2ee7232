/** The example that has no reference server, from `assay init` to an approved run of the real release. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { assay, expectPass, folder, rules } from "../support/cli.ts";

test("the opencode example qualifies on its release, is approved, and passes in the sandbox", async () => {
  const cwd = folder();
  const call = (words) => assay(words.split(" "), { cwd });
  expect((await call("init x --example opencode")).stdout).toContain("run --contract x --release 1.18.33");
  expect(existsSync(join(cwd, "x/reference"))).toBe(false);
  expect(readFileSync(join(cwd, "x/index.ts"), "utf8").trimEnd().split("\n").length).toBeLessThanOrEqual(80);

  const qualified = await call("qualify --contract x --json");
  expect(qualified.json, qualified.stderr).toMatchObject({ problems: [], candidate: "release 1.18.33" });
  await call("pack x");
  await call("keygen");
  const approved = await call("approve --key keys/owner.pem --keys keys --repository a/b --bundle bundle.json --yes");
  expect(approved.status, approved.stdout).toBe(0);

  const done = await call(
    "run --release 1.18.33 --approval approval.json --trust keys/owner.pub.pem --keys keys --json",
  );
  expectPass(done);
  expect([done.json.sandboxed, rules(done.json).length]).toEqual([true, 5]);
});
