/**
 * Holds today's program against the released one, which is built here from its own commit.
 * Both are driven only through their command lines, their routes and `assay/kit`.
 */
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CHECKOUT, codes, folder, launch, predicateOf, rules, write } from "../support/cli.ts";
import { buildReleased, lostFields, readHelp, session, stopPrograms, TODAY } from "../support/released-program.ts";
import {
  APPROVE,
  APPROVED,
  BLOCKED,
  FAIL,
  operateDeployment,
  PASS,
  prepare,
  SCENARIO,
  TRUST,
  workOnOneMachine,
} from "../support/released-sessions.ts";

const RELEASED_COMMIT = "0d00b33";
const EXIT_STATUS = { pass: PASS, fail: FAIL, blocked: BLOCKED };

let released = null;
beforeAll(async () => {
  released = await buildReleased(RELEASED_COMMIT);
});
afterAll(stopPrograms);

/** All that a verdict decides, without the wording of its reasons. */
function decisionOf(verdict) {
  const { result, run, seal, approval, bundle, configuration, candidate, selfApproved, omitted } = verdict;
  const results = rules(verdict).map((rule) => [rule.id, rule.status, rule.result]);
  const blockers = codes(verdict);
  return { result, run, seal, approval, bundle, configuration, candidate, selfApproved, omitted, results, blockers };
}

test("each command, argument, flag and choice in the released help is in today's", async () => {
  const commands = [[]];
  const lost = [];
  let compared = 0;
  for (const words of commands) {
    const [before, now] = await Promise.all([readHelp(released, words), readHelp(TODAY, words)]);
    commands.push(...before.subcommands.map((name) => [...words, name]));
    const missing = before.accepts.filter((fact) => !now.accepts.includes(fact));
    lost.push(...missing.map((fact) => `assay ${words.join(" ")}: ${fact}`));
    compared += before.accepts.length;
  }
  expect(lost).toEqual([]);
  // The released help never changes, so other counts mean that it was not read whole.
  expect({ commands: commands.length, compared }).toEqual({ commands: 38, compared: 515 });
});

describe("on one machine", () => {
  let old = null;
  let fresh = null;
  let expectExit = null;
  const read = (path) => readFileSync(join(old.cwd, path), "utf8");

  beforeAll(async () => {
    [old, fresh] = await Promise.all([workOnOneMachine(released), workOnOneMachine(TODAY)]);
    ({ expectExit } = session(TODAY, old.where));
  });

  /** As on a machine that never ran the released bundle. */
  function removeBundleStore() {
    rmSync(join(old.where.env.ASSAY_HOME, "bundles"), { recursive: true, force: true });
  }

  test("the same command lines give each released JSON field, with the same type", () => {
    expect(lostFields(old.outputs, fresh.outputs)).toEqual([]);
  });

  test("released evidence gets the same verdict, with no bundle store", async () => {
    removeBundleStore();
    const judgings = Object.entries(old.verdicts).map(async ([path, before]) => {
      const trust = before.selfApproved ? `--trust ${path}/owner.pub.pem` : TRUST;
      const shard = before.shard ? ["--shard", `${before.shard.index}/${before.shard.count}`] : [];
      const now = await expectExit(EXIT_STATUS[before.result], `judge ${path} ${trust} --json`, ...shard);
      expect(decisionOf(now), path).toEqual(decisionOf(before));
    });
    await Promise.all(judgings);
  });

  test("released evidence is reported, compared, exported and joined", async () => {
    removeBundleStore();
    // The released program's report is there, and is known as a report that may be written over.
    await expectExit(PASS, `report approved-fail ${TRUST}`);
    expect(read("report.html")).toContain("<title>assay: fail");
    await expectExit(FAIL, "diff self-pass self-fail");
    await expectExit(FAIL, `export exported/evidence.tar.gz ${TRUST} --out exported-again`);
    expect(read("exported-again/verdict.dsse.json")).toBe(read("exported/verdict.dsse.json"));
    const elsewhere = session(TODAY, { cwd: old.cwd, env: { ASSAY_HOME: folder() } });
    const joined = await elsewhere.expectExit(PASS, `join shard-1 shard-2 ${APPROVED} --json`);
    expect(decisionOf(joined)).toEqual(decisionOf(old.verdicts["joined/evidence"]));
  });

  test("the command that is printed for a released failure repeats that failure", async () => {
    removeBundleStore();
    const { rerun } = await expectExit(FAIL, "judge self-fail --trust self-fail/owner.pub.pem --json");
    const flags = rerun[SCENARIO].slice(rerun[SCENARIO].indexOf(" run "));
    const script = `"$0" "$1" ${flags} --json`;
    const where = { cwd: old.cwd, env: { ASSAY_HOME: folder() } };
    const again = await launch(["sh", "-c", script, process.execPath, join(CHECKOUT, "dist/bin/assay.js")], where).done;
    expect(again.json, again.stderr).toMatchObject({ result: "fail", bundle: old.verdicts["self-fail"].bundle });
  });

  test("the attempt log is read whole, and a run under the released approval is appended", async () => {
    removeBundleStore();
    expect(await expectExit(PASS, "runs --json")).toMatchObject({ runs: old.runs, blockers: [] });
    const verdict = await expectExit(PASS, `run ${APPROVED} --config assay.yaml --only WS-RESTART-001 --json`);
    const { approval, bundle, configuration } = old.verdicts["shard-1"];
    expect(verdict).toMatchObject({ approval, bundle, configuration });
    await expectExit(BLOCKED, `run ${APPROVED} --approval approval.json.v1 --only ${SCENARIO}`);

    await expectExit(PASS, "runs release --all");
    const { runs } = await expectExit(PASS, "runs --json");
    expect(runs.map(({ run }) => run)).toEqual([...old.runs.map(({ run }) => run), verdict.run]);
    expect(old.runs.some(({ storage }) => storage)).toBe(true);
    expect(old.runs.filter(({ storage }) => storage && existsSync(storage))).toEqual([]);
  });

  test("the released approval is renewed with nothing else changed", async () => {
    removeBundleStore();
    const { bundle, configuration, keys, rules: statuses, repository } = predicateOf(read("approval.json"));
    await expectExit(PASS, `${APPROVE} --previous approval.json --out renewed.json`);
    const renewed = predicateOf(read("renewed.json"));
    expect(renewed).toMatchObject({ version: 3, bundle, configuration, keys, rules: statuses, repository });
  });

  test("a contract from the released `init` runs, and its released bundle and qualification are approved", async () => {
    await expectExit(PASS, "run --contract notes");
    await expectExit(PASS, "pack flows --out flows.json");
    const files = "--bundle notes.json --qualification notes-qualification.json --out notes-approval.json";
    await expectExit(PASS, `${APPROVE} --keys keys --repository example/notes ${files}`);
  });

  test("a released controller's ticket is verified", async () => {
    const where = { cwd: folder(), env: { ASSAY_HOME: folder() } };
    const preparing = await prepare(released, where, `--only ${SCENARIO}`);
    await expectExit(PASS, "verify", join(where.cwd, "ticket.json"));
    expect((await preparing.done).status).toBe(PASS);
  });

  describe("assay/kit", () => {
    const kitOf = ({ root }) => createRequire(join(root, "package.json")).resolve("assay/kit");
    const declarationsOf = (program) => kitOf(program).replace(/\.js$/, ".d.ts");

    /** With the settings that the released `init` wrote, as if today's package had been installed in its place. */
    async function expectTypesToCheck(cwd) {
      write(join(cwd, "tsconfig.json"), read("notes/tsconfig.json").replaceAll(released.root, TODAY.root));
      const { status, stdout } = await launch([join(CHECKOUT, "node_modules/.bin/tsc")], { cwd }).done;
      expect(status, stdout).toBe(0);
    }

    test("has each released value", async () => {
      const [before, now] = await Promise.all([import(kitOf(released)), import(kitOf(TODAY))]);
      const typesOf = (kit) => Object.fromEntries(Object.entries(kit).map(([name, value]) => [name, typeof value]));
      expect(typesOf(now)).toMatchObject(typesOf(before));
    });

    test("has each released type, and each member of Stage, Socket and Observed", async () => {
      const lists = readFileSync(declarationsOf(released), "utf8").match(/(?<=\{).*(?=\})/g);
      const names = lists.flatMap((list) => list.split(",")).map((name) => name.replace("type ", "").trim());
      expect(names).toHaveLength(30);
      const members = ["Stage", "Socket<unknown>", "Observed"].map(
        (type, index) => `type Lost${index} = None<Exclude<keyof Released.${type}, keyof ${type}>>;`,
      );
      const source = [
        `import type { ${names.join(", ")} } from "assay/kit";`,
        `import type * as Released from ${JSON.stringify(kitOf(released))};`,
        "type None<Names extends never> = Names;",
        ...members,
      ];
      const cwd = folder();
      write(join(cwd, "index.ts"), source.join("\n"));
      await expectTypesToCheck(cwd);
    });

    test.for(["notes", "flows"])("type-checks the contract %s, from the released `init`", async (name) => {
      await expectTypesToCheck(join(old.cwd, name));
    });

    test("type-checks the released built-in contract, which uses far more of the kit", async () => {
      const cwd = folder();
      const isScenarioCode = (path) => !["explore", "reference"].includes(basename(path));
      const contract = join(released.root, "contracts/agent-server");
      cpSync(contract, join(cwd, "contracts/agent-server"), { recursive: true, filter: isScenarioCode });
      // That contract imports the kit by these paths.
      for (const path of ["contracts/kit/index.ts", "evidence-schema/manifest.ts"]) {
        mkdirSync(dirname(join(cwd, path)));
        write(join(cwd, path), 'export * from "assay/kit";');
      }
      await expectTypesToCheck(cwd);
    });
  });
});

describe("in a deployment", () => {
  const cleanUps = [];
  let old = null;
  let fresh = null;

  beforeAll(async () => {
    [old, fresh] = await Promise.all([operateDeployment(released, cleanUps), operateDeployment(TODAY, cleanUps)]);
  });
  afterAll(() => {
    for (const cleanUp of cleanUps) cleanUp();
  });

  test("the same command lines give each released JSON field, with the same type", () => {
    expect(lostFields(old.outputs, fresh.outputs)).toEqual([]);
  });

  test("each route answers each token as it did", () => {
    const gist = ({ asked, status, type, json }) => `${asked}: ${status} ${type} ${json?.error?.code ?? ""}`;
    expect(fresh.answers.map(gist)).toEqual(old.answers.map(gist));
    expect(lostFields(old.answers, fresh.answers)).toEqual([]);
  });

  test("a build in the released cache is used again", async () => {
    const { expectExit } = session(TODAY, old.operator);
    const verdict = await expectExit(PASS, `run --commit main --only ${SCENARIO} --json --git`, old.root);
    expect(verdict.candidate.artifact).toBe(old.built.candidate.artifact);
    expect(verdict.stages).toContainEqual(expect.objectContaining({ stage: "build", cache: "warm" }));
  });

  describe("today's service, on the released service's state", () => {
    const status = async () => (await old.request("GET status", "operator")).json;
    const operate = (program) => session(program, old.operator).expectExit;
    const publish = (program) => session(program, old.publisher).expectExit(PASS, old.publish, ...old.publishFlags);
    const checks = () => old.hub.checks.map(({ name, head_sha, conclusion }) => [name, head_sha, conclusion]);

    beforeAll(() => old.serve(TODAY));

    test("holds the same approvals, waivers, log, jobs and reports", async () => {
      const { approval, waivers, log, gate, jobs } = old.status;
      const ids = jobs.map(({ id, candidate, archive }) => ({ id, candidate, archive }));
      expect(await status()).toMatchObject({
        approval,
        waivers,
        log,
        gate: { successors: gate.successors },
        jobs: ids,
      });
      expect([predicateOf(approval).version, waivers.length, gate.successors.length]).toEqual([2, 1, 1]);
      const report = await old.request(`GET reports/${old.daily.run}/${old.daily.seal}`);
      expect(report).toMatchObject({ status: 200, type: "text/html" });
    });

    test("is read by the released publisher and by today's, which repeat no check and no notice", async () => {
      await expect.poll(async () => (await status()).gate.held, { timeout: 60_000 }).toEqual(old.status.gate.held);
      const before = { checks: checks(), notices: [...old.hub.notices] };
      expect(before.checks.map(([name]) => name)).toEqual(
        expect.arrayContaining(["assay", "assay daily", "assay gate"]),
      );
      for (const program of [released, TODAY]) {
        const round = await publish(program);
        // A gate check is updated when its wording has changed. Only the memory keeps the others from being sent again.
        expect(round.checks.filter(({ name }) => name !== "assay gate")).toEqual([]);
        expect({ checks: checks(), notices: old.hub.notices }).toEqual(before);
      }
    });

    test("runs a job of the released queue, for the automation that the released program deployed", async () => {
      await operate(TODAY)(PASS, "automation status");
      const verdict = await operate(TODAY)(PASS, "automation dispatch --json");
      expect(verdict.run).toBe(old.waiting.id);
      expect((await old.cloud.lastRun()).status).toBe("COMPLETED");
    });

    test("has that job posted in the released publisher's check, and not in a second check", async () => {
      const round = await publish(TODAY);
      expect(round.checks).toContainEqual(expect.objectContaining({ name: "assay", head_sha: old.main }));
      expect(old.hub.on(old.main)).toMatchObject([{ conclusion: "success" }]);
    });

    test("takes the released operator's orders", async () => {
      const expectExit = operate(released);
      await expectExit(PASS, "queue cancel", old.spare.id);
      await expectExit(PASS, "queue list");
      await expectExit(PASS, "runs release", old.failing.run);
      await expectExit(PASS, "runs fetch --out fetched-again", old.failing.run);
      await expectExit(PASS, "waive --key keys/owner.pem --reason Again", old.failing.run);

      const preparing = await prepare(released, old.operator, `${APPROVED} --only ${SCENARIO}`);
      await expectExit(PASS, "queue --ticket ticket.json");
      const verdict = await expectExit(PASS, "automation dispatch --out delivered --json");
      expect(verdict.seal).toBe((await preparing.done).json.seal);
      await old.cloud.lastRun();
      await expectExit(PASS, `activate ${TRUST} --json`);
    });

    test("passes today's doctor, with the released automation", async () => {
      const { checks } = await operate(TODAY)(PASS, `doctor ${TRUST} --deployment deployment.json --json`);
      expect(checks).toContainEqual(expect.objectContaining({ name: "run", result: "ok" }));
    });

    test("takes a renewal, which today's publisher follows", async () => {
      await operate(TODAY)(PASS, APPROVE);
      // The publisher has not called since the renewal, so only the controller and the automation hold it.
      const { checks } = await operate(TODAY)(BLOCKED, `activate ${TRUST} --wait 1ms --json`);
      expect(checks.map(({ result }) => result)).toEqual(["ok", "ok", "fault"]);
      await publish(TODAY);
      expect((await status()).publisher).toMatchObject({ version: 3, trouble: null });
      expect(old.hub.refused).toEqual([]);
    });
  });
});
