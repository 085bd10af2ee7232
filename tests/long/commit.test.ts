import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { approve, assay, expectBlocked, expectPass, folder, launch, QUICK, write } from "../support/cli.ts";
import { commit, git, realRepository, tinyRepository } from "../support/repositories.ts";

describe("an approved run of a commit of the real server", () => {
  let [cwd, repository, run] = [];
  beforeAll(async () => {
    cwd = folder();
    repository = await realRepository("1.58.2", "2026-10-27T00:00:00Z");
    write(
      join(repository.root, "openhands-agent-server/openhands/agent_server/__main__.py"),
      "raise SystemExit('the working tree')",
    );
    const flags = await approve(cwd, "--repository", repository.root, "--require", "WS-REPLAY-001/live-order");
    run = await assay(
      [
        "run",
        "--git",
        repository.root,
        "--commit",
        repository.commit,
        ...flags,
        "--only",
        "WS-RE*",
        "--only",
        "LEGACY-EVENTS-001",
        "--out",
        "out",
        "--json",
      ],
      { cwd },
    );
  });

  test("passes, and ties the commit and its tree to the artifact", async () => {
    expectPass(run);
    const tree = git(repository.root, "rev-parse", "HEAD^{tree}");
    expect(run.json).toMatchObject({
      selfApproved: false,
      sandboxed: true,
      source: { commit: repository.commit, tree },
    });
    expect(run.json.stages.map(({ stage }) => stage)).toEqual([
      "fetch",
      "build",
      "start",
      "verify",
      "export",
      "clean-up",
    ]);
    expectPass(
      await assay(["judge", "out", "--trust", "keys/owner.pub.pem", "--current", "approval.json", "--json"], { cwd }),
    );
  });

  test("has a verdict that cosign accepts offline, for that artifact and that key alone", async () => {
    const { stdout } = await assay(["export", "out", "--trust", "keys/owner.pub.pem", "--out", "sent"], { cwd });
    const printed = /cosign verify-blob-attestation.*/.exec(stdout)[0];
    const offline = (command) =>
      launch(["bwrap", "--unshare-user", "--unshare-net", "--dev-bind", "/", "/", ...command.split(" ")], { cwd }).done;
    for (const command of [
      printed,
      printed.replace("--bundle sent/verdict.sigstore.json", "--signature sent/verdict.dsse.json"),
    ]) {
      expect(await offline(command)).toMatchObject({ status: 0, stderr: expect.stringContaining("Verified OK") });
      expect((await offline(command.replace(run.json.candidate.artifact, "0".repeat(64)))).status).toBe(1);
      expect((await offline(command.replace("sent/judge.pub.pem", "keys/controller.pub.pem"))).status).toBe(1);
    }
  });
});

describe("a commit", () => {
  let repository = {};
  const build = (ref, location = repository.root) =>
    assay(["run", "--git", location, "--commit", ref, ...QUICK, "--out", "out", "--json"]);
  const said = ({ cwd }) => readFileSync(join(cwd, "out/server.log"), "utf8").split("\n")[0];

  beforeAll(async () => {
    const script =
      'import os\nif os.path.exists("../data.txt"): print(open("../data.txt", "rb").read(), os.path.exists("../.git"))';
    const attributes = "data.txt export-ignore export-subst ident eol=crlf\n";
    repository = await tinyRepository(script, { ".gitattributes": attributes, "data.txt": "$Id$ $Format:%H$\n" });
    git(repository.root, "tag", "--annotate", "--message", "One", "v1");
    commit(repository.root, { "data.txt": "later\n" });
  });

  test("is built from its exact bytes, by its id, a short id or a tag", async () => {
    for (const ref of [repository.commit, repository.commit.slice(0, 8), "v1"]) {
      const run = await build(ref);
      expect(run.json.source).toMatchObject({ ref, commit: repository.commit });
      expect(said(run)).toBe("b'$Id$ $Format:%H$\\n' False");
    }
    expect(said(await build("main"))).toBe("b'later\\n' False");
  });

  test("that is not there, or does not build, is blocked", async () => {
    for (const ref of ["no-such-branch", "1".repeat(40), "1234abcd"]) expectBlocked(await build(ref), "commit-unknown");
    expectBlocked(await build("main", join(folder(), "nowhere")), "fetch-failed");
    const broken = await build(
      commit(repository.root, { "openhands-agent-server/script.py": "raise SystemExit('no compiler')" }),
    );
    expectBlocked(broken, "build-failed");
    expect(readFileSync(join(broken.cwd, "out/build.log"), "utf8")).toContain("no compiler");
    const { stdout, stderr } = await assay(["build", "--git", repository.root, "--commit", "main"], {
      env: { TMPDIR: folder() },
    });
    const [, logs] = /The evidence is in (.+)/.exec(stderr);
    expect(readFileSync(join(logs, "build.log"), "utf8")).toContain("no compiler");
    expect(stdout).toContain(`The build's log is ${join(logs, "build.log")}`);
  });
});
