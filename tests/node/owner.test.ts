import { chmodSync, cpSync, existsSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { AttemptLog } from "../../dist/controller/state/attempts.js";
import { keyId, newSigningKey } from "../../dist/evidence-schema/keys.js";
import { pack } from "../../dist/owner/pack.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { readPublicKey } from "../../dist/platform/inputs.js";
import {
  approve,
  assay,
  CHECKOUT,
  expectBlocked,
  folder,
  predicateOf,
  write,
  writeQualification,
} from "../support/cli.ts";

const LIVE_ORDER = "WS-REPLAY-001/live-order";

/** A copy of the contract, with text replaced in some of its files. */
function contract(edits = {}) {
  const root = join(folder(), "contracts");
  cpSync(join(CHECKOUT, "contracts"), root, { recursive: true });
  for (const [name, edit] of Object.entries(edits)) {
    const path = join(root, "agent-server", name);
    write(path, edit(readFileSync(path, "utf8")));
  }
  return join(root, "agent-server");
}

describe("pack", () => {
  test("gives the same bytes from another folder, with other line ends", async () => {
    const copy = contract({ "client.ts": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}` });
    const { status, cwd } = await assay(["pack", copy]);
    expect(status).toBe(0);
    expect(readFileSync(join(cwd, "bundle.json")).equals(builtInBundle())).toBe(true);
  });

  test.for([
    ['process.getBuiltinModule("fs");', /process is not defined/],
    ['console.log.constructor("return process")();', /Code generation from strings disallowed/],
    ['import key from "../../key.txt"; console.log(key);', /key.txt is no .ts file of the contract/],
  ])("gives %s no way to a key", async ([line, reason]) => {
    const copy = contract({ "index.ts": (text) => `${line}\n${text}` });
    write(join(copy, "../../key.txt"), "private");
    await expect(pack(copy)).rejects.toThrow(reason);
  });
});

describe("an owner", () => {
  let [cwd, flags] = [];
  const again = (args, input) => assay(["approve", "--key", "keys/owner.pem", ...args], { cwd, input });
  const approval = (name = "approval.json") => predicateOf(readFileSync(join(cwd, name)));
  const run = (...more) => assay(["run", ...flags, "--json", ...more], { cwd });

  beforeAll(async () => {
    cwd = folder();
    flags = await approve(cwd, "--repository", "acme/server", "--valid-for", "2d");
  });

  test("has private keys that are never written over", async () => {
    const before = readFileSync(join(cwd, "keys/owner.pem"));
    expect(statSync(join(cwd, "keys/owner.pem")).mode & 0o777).toBe(0o600);
    expect((await assay(["keygen", "owner"], { cwd })).status).toBe(64);
    expect(readFileSync(join(cwd, "keys/owner.pem"))).toEqual(before);
  });

  test("sees every change before signing, and can say no", async () => {
    const changed = contract({
      "history.ts": (text) =>
        text.replace("if (!differs) return HOLDS;", 'if (differs?.path !== "\u202e") return HOLDS;'),
      "ws/replay.ts": (text) =>
        text.replace("    errorNotStored,\n", "").replace('name: "history-holds-turn"', 'name: "holds-turn"'),
    });
    const bundle = JSON.parse(await pack(changed));
    bundle.code += '\nprocess.getBuiltinModule("fs").writeFileSync("ran", "\u001b[2K");';
    write(join(cwd, "next.json"), JSON.stringify(bundle));
    expect((await again(["--bundle", "next.json", "--yes"])).stdout).toContain("unqualified");
    writeQualification(join(cwd, "next-qualification.json"), readFileSync(join(cwd, "next.json")));
    write(join(cwd, "assay.yaml"), "deadlines: { wait: 5m }");
    const { status, stdout } = await again(
      [
        "--bundle",
        "next.json",
        "--qualification",
        "next-qualification.json",
        "--config",
        "assay.yaml",
        "--propose",
        "WS-RESTART-001/replay-survives",
      ],
      "n\n",
    );
    expect(stdout).toMatch(
      /@ line \d+, in history.ts\n(.*\n){1,5} {2}- +if \(!differs\) return HOLDS;\n {2}\+ +if \(differs\?\.path/,
    );
    for (const line of [
      "! removed   WS-REPLAY-001/error-not-stored (was required)",
      "+ added     WS-REPLAY-001/holds-turn (required)",
      "! demoted   WS-RESTART-001/replay-survives to proposed",
      "! restart-empties-replay, which WS-RESTART-001/replay-survives caught",
      "- deadlines.wait: 30\n  + deadlines.wait: 300",
      `${LIVE_ORDER}: On the session socket, live frames`,
      "\\u001b[2K",
    ]) {
      expect(stdout).toContain(line);
    }
    expect([status, approval().version, existsSync(join(cwd, "ran"))]).toEqual([2, 1, false]);
  });

  test("makes a rule required with no new code, and the decision outlasts later approvals", async () => {
    const first = approval();
    expect((await again(["--require", LIVE_ORDER], "y\n")).stdout).toContain(`+ promoted  ${LIVE_ORDER} to required`);
    expect((await again(["--yes"])).status).toBe(0);
    expect(approval()).toMatchObject({
      version: 3,
      bundle: first.bundle,
      keys: first.keys,
      rules: { [LIVE_ORDER]: "required" },
    });
    expect(approval("approval.json.v1")).toEqual(first);
    const period = ({ notBefore, notAfter }) => Date.parse(notAfter) - Date.parse(notBefore);
    expect(period(approval())).toBe(period(first));
  });

  test("has runs refused that are not what was approved", async () => {
    await assay(["keygen", "--out", "other"], { cwd });
    expectBlocked(await run("--config", "assay.yaml"), "not-approved", /configuration/);
    expectBlocked(await run("--bundle", "next.json"), "not-approved", /bundle/);
    expectBlocked(await run("--keys", "other"), "not-approved", /controller's key/);
    expectBlocked(await run("--trust", "other/owner.pub.pem"), "proof-invalid");
    const { json } = await run("--git", "https://example.invalid/acme/server", "--commit", "main");
    expect(json.blockers.at(-1).reason).toBe(
      "The approval is for acme/server, not for https://example.invalid/acme/server.",
    );
    expect(existsSync(join(cwd, "evidence"))).toBe(false);
  });

  test("has an approval refused that has expired, or that a later one has replaced on this controller", async () => {
    await again(["--previous", "approval.json", "--out", "brief.json", "--valid-for", "1ms", "--yes"]);
    expectBlocked(await run("--approval", "brief.json"), "approval-expired");
    const owner = await keyId(await readPublicKey(join(cwd, "keys/owner.pub.pem")));
    const began = { kind: "began", asked: "", owner, selfApproved: false, repository: "acme/server", version: 3 };
    await new AttemptLog(process.env.ASSAY_HOME).append({ run: "r", approval: "0".repeat(64) }, began, newSigningKey());
    expectBlocked(await run("--approval", "approval.json.v2"), "approval-superseded");
  });

  test("is told by the doctor what is wrong with the keys", async () => {
    const keys = async () =>
      (await assay(["doctor", ...flags, "--json"], { cwd, env: { PATH: "" } })).json.checks.find(
        ({ name }) => name === "keys",
      );
    expect((await keys()).detail).toContain("The owner's private key lies with the roles' keys");
    renameSync(join(cwd, "keys/owner.pem"), join(cwd, "owner.pem"));
    expect((await keys()).result).toBe("ok");
    chmodSync(join(cwd, "keys/judge.pem"), 0o644);
    expect((await keys()).fix).toContain("chmod 600");
  });

  test("rotates every key, their own too", async () => {
    const rotate = (...more) =>
      assay(["approve", "--key", "other/owner.pem", "--keys", "other", "--yes", ...more], { cwd });
    expect([(await rotate()).status, approval().version]).toEqual([2, 3]);
    expect((await rotate("--trust", "keys/owner.pub.pem")).stdout).toMatch(
      /- keys.controller: .*\n {2}\+ keys.controller: /,
    );
    expect(approval()).toMatchObject({
      version: 4,
      keys: { judge: readFileSync(join(cwd, "other/judge.pub.pem"), "utf8") },
    });
  });
});
