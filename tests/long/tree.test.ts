import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { approve, assay, expectBlocked, folder, QUICK, start, write } from "../support/cli.ts";
import { plainRepository, referenceScript, tinyRepository } from "../support/repositories.ts";

const FAULTY = referenceScript('["legacy-drops-event"]');
const stageOf = ({ json }, name) => json.stages.find(({ stage }) => stage === name);

test("an edit that is not committed is tested with no new install, and --watch tests each save", async () => {
  const { root, main } = await plainRepository(referenceScript());
  const run = () => assay(["run", "--tree", ".", ...QUICK, "--json"], { cwd: root });
  const good = await run();
  expect([good.status, good.json.candidate.kind, good.json.selfApproved], good.stdout).toEqual([0, "tree", true]);

  // The edit is in a new file, which git does not know yet.
  write(join(main, "../faulty.py"), FAULTY);
  write(main, "from . import faulty\n");
  const bad = await run();
  expect([bad.status, stageOf(bad, "build").cache]).toEqual([1, "warm"]);
  expect(bad.json.candidate.artifact).not.toBe(good.json.candidate.artifact);

  const watching = start(["run", "--tree", ".", ...QUICK, "--watch"], { cwd: root });
  await watching.says("FAIL  ");
  await watching.says("Watching");
  write(main, referenceScript());
  await watching.says("PASS  ");
  watching.child.kill("SIGINT");
  const { status, stdout } = await watching.done;
  expect([status, stdout.match(/^(PASS|FAIL|BLOCKED) {2}/gm)]).toEqual([0, ["FAIL  ", "PASS  "]]);
});

test("a package whose build makes its modules is installed anew after an edit, also in a folder with no repository", async () => {
  const { root } = await tinyRepository(referenceScript());
  rmSync(join(root, ".git"), { recursive: true });
  expect((await assay(["run", "--tree", root, ...QUICK])).status).toBe(0);
  write(join(root, "openhands-agent-server/script.py"), FAULTY);
  expect((await assay(["run", "--tree", root, ...QUICK])).status).toBe(1);
});

test("a tree is never run under an approval, and a folder with no lock file is named as the cause", async () => {
  const cwd = folder();
  mkdirSync(join(cwd, "empty"));
  expectBlocked(
    await assay(["run", "--tree", "empty", ...QUICK, "--json"], { cwd }),
    "candidate-absent",
    /no uv\.lock/,
  );
  const { status, stderr } = await assay(["run", "--tree", "empty", ...(await approve(cwd, "--repository", "a/b"))], {
    cwd,
  });
  expect([status, stderr]).toEqual([64, expect.stringContaining("--tree is for self-approved runs")]);
});
