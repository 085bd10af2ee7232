import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { CHECKOUT, expectPass, folder, launch, write, writeQualification } from "../support/cli.ts";

test("the package installs, and its assay runs in the sandbox without root", async () => {
  const cwd = folder();
  const npm = (where, ...args) =>
    execFileSync("npm", [...args, "--silent", "--ignore-scripts"], { cwd: where, encoding: "utf8" });
  const tarball = npm(CHECKOUT, "pack", "--pack-destination", cwd).trim();
  npm(cwd, "install", "--global", "--prefix", join(cwd, "my tools"), `./${tarball}`);
  chmodSync(process.env.TEST_ROOT, 0o755);
  chmodSync(cwd, 0o777);

  const unprivileged = process.getuid() === 0 ? ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] : [];
  const env = { HOME: cwd, ASSAY_HOME: "", ASSAY_CACHE: "", XDG_STATE_HOME: "" };
  const assay = (...args) => launch([...unprivileged, join(cwd, "my tools/bin/assay"), ...args], { cwd, env }).done;
  expectPass(await assay("run", "--quick", "--json"));

  await assay("keygen");
  await assay("pack");
  expect(readFileSync(join(cwd, "bundle.json")).equals(builtInBundle())).toBe(true);
  writeQualification(join(cwd, "qualification.json"), builtInBundle());
  await assay("approve", "--key", "keys/owner.pem", "--keys", "keys", "--repository", "acme/server", "--yes");
  const reference = "node 'my tools/lib/node_modules/assay/dist/programs/reference/main.mjs'";
  const locked = "mkdir -p $HOME/a/b; chmod 0 $HOME/a;";
  const flags = ["--approval", "approval.json", "--trust", "keys/owner.pub.pem", "--keys", "keys"];
  const approved = await assay(
    "run",
    "--command",
    `${locked} exec ${reference}`,
    ...flags,
    "--only",
    "WS-RESTART-001",
    "--json",
  );
  expectPass(approved);
  expect([approved.json.sandboxed, approved.json.storage]).toEqual([true, undefined]);
});

test("a finding that is saved in the checkout is no part of its build", () => {
  const cwd = folder();
  write(join(cwd, "tsconfig.json"), readFileSync(join(CHECKOUT, "tsconfig.json")));
  for (const path of ["bin/assay.ts", "evidence/a/scenario.ts", "found/scenario.ts"]) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    write(join(cwd, path), "");
  }
  const shown = execFileSync(join(CHECKOUT, "node_modules/.bin/tsc"), ["--showConfig"], { cwd, encoding: "utf8" });
  expect(JSON.parse(shown).files).toEqual(["./bin/assay.ts"]);
});
