import { copyFileSync, cpSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { ASSAY, CHECKOUT, folder, launch } from "../support/cli.ts";
import { deployment } from "../support/deployment.ts";
import { APP_ID } from "../support/github.ts";
import { commit, git, referenceScript, tinyRepository } from "../support/repositories.ts";
import { smallBundle } from "../support/runs.ts";

const FILE = join(CHECKOUT, "automation/daily.yml");
const { jobs } = parse(readFileSync(FILE, "utf8"));

test("actionlint accepts the workflow", async () => {
  expect(await launch(["actionlint", FILE]).done).toMatchObject({ status: 0, stdout: "" });
});

test("the jobs that run the candidate have no secret of the publisher's, and cannot write", () => {
  const secrets = (job) => [...JSON.stringify(job).matchAll(/secrets\.(\w+)/g)].map(([, name]) => name);
  expect([secrets(jobs.verify), jobs.verify.permissions]).toEqual([
    ["CONTROLLER_KEY", "PROVIDER_KEY"],
    { contents: "read" },
  ]);
  expect([secrets(jobs.build), jobs.build.permissions]).toEqual([[], { contents: "read" }]);
  expect(jobs.verify.strategy["fail-fast"]).toBe(false);
  expect(secrets(jobs.publish)).toEqual(["APP_KEY", "WEBHOOK"]);
  expect(jobs.verify.environment).not.toBe(jobs.publish.environment);
});

test("its scripts build once and post each result, a lost shard blocks, and one run remembers the failure of another", async () => {
  const { root, commit: good } = await tinyRepository(referenceScript());
  const it = await deployment(root, smallBundle());
  const [origin, tools] = [folder(), folder()];
  git(origin, "init", "--initial-branch=records");
  git(origin, "commit", "--allow-empty", "--message", "Begin");
  git(origin, "config", "core.bare", "true");
  symlinkSync(ASSAY, join(tools, "assay"));
  const key = (role) => readFileSync(join(it.controller.cwd, `keys/${role}.pem`), "utf8");
  const given = {
    build: { REPOSITORY: root },
    join: { CONTROLLER_KEY: key("controller") },
    verify: { CONTROLLER_KEY: key("controller"), PROVIDER_KEY: key("provider"), REPOSITORY: root },
    publish: {
      APP_ID: String(APP_ID),
      APP_KEY: readFileSync(it.hub.keyFile, "utf8"),
      WEBHOOK: `${it.hub.url}/webhook`,
    },
  };

  const { shard: shards } = jobs.verify.strategy.matrix;
  const reusedBuild = [];

  /** As the runner does it: each job in a new folder, and only files between them. Gives the status of the publishing. */
  async function workflow(commit = "", lost = 0) {
    const [temporary, artifacts, statuses] = [folder(), folder(), {}];
    const GITHUB_OUTPUT = join(temporary, "output");
    const inbox = {
      verify: ["build.tar"],
      join: shards.map((shard) => `shard-${shard}.tar.gz`),
      publish: ["records.tar"],
    };
    const arrived = shards.filter((shard) => shard !== lost);
    for (const [name, shard] of Object.keys(jobs).flatMap((name) =>
      (name === "verify" ? arrived : [0]).map((shard) => [name, shard]),
    )) {
      const cwd = folder();
      for (const file of ["approval.json", "bundle.json"]) copyFileSync(join(it.owner.cwd, file), join(cwd, file));
      copyFileSync(join(it.owner.cwd, "keys/owner.pub.pem"), join(cwd, "owner.pub.pem"));
      if (["join", "publish"].includes(name)) git(cwd, "clone", join(origin, ".git"), "records");
      const place = { verify: cwd, join: join(temporary, "shards"), publish: join(temporary, "incoming") }[name];
      for (const file of inbox[name]?.filter((each) => existsSync(join(artifacts, each))) ?? [])
        cpSync(join(artifacts, file), join(place, file));
      const asked = {
        build: commit || "refs/heads/main",
        verify: shard && /commit=(\w+)/.exec(readFileSync(GITHUB_OUTPUT, "utf8"))[1],
      };
      const env = {
        ...given[name],
        GITHUB_API_URL: it.hub.url,
        GITHUB_SERVER_URL: it.hub.url,
        GITHUB_REPOSITORY: "owner/checks",
        GITHUB_OUTPUT,
        RUNNER_TEMP: temporary,
        COMMIT: asked[name] ?? commit,
        SHARD: `${shard}/${shards.length}`,
        ASSAY_HOME: join(cwd, "records"),
        ASSAY_CACHE: join(cwd, "cache"),
        PATH: `${tools}:${process.env.PATH}`,
      };
      for (const step of jobs[name].steps.filter((each) => each.run && each.name !== "Install")) {
        const { status, stdout, stderr } = await launch(["bash", "-ec", step.run], {
          cwd: join(cwd, step["working-directory"] ?? ""),
          env,
        }).done;
        statuses[step.name] = status;
        if (step.name === "Verify") reusedBuild.push(/build [\d.]+ s \(warm\)/.test(stdout));
        if (step.name !== "Publish") expect(status, stderr).toBe(0);
      }
      for (const file of Object.values(inbox)
        .flat()
        .filter((each) => existsSync(join(cwd, each))))
        copyFileSync(join(cwd, file), join(artifacts, file));
    }
    return statuses.Publish;
  }

  try {
    expect(await workflow()).toBe(0);
    expect(it.hub.checks.map(({ head_sha, conclusion }) => [head_sha, conclusion])).toEqual(
      Array(2).fill([good, "success"]),
    );
    const faulty = commit(root, { "openhands-agent-server/script.py": referenceScript('["legacy-drops-event"]') });
    expect([await workflow(faulty, 3), await workflow(faulty)]).toEqual([2, 1]);
    expect(
      it.hub.on(faulty).map(({ output }) =>
        output.summary
          .match(/^(result|failed) .*$/gm)
          .join()
          .replace(/ +/g, " "),
      ),
    ).toEqual([
      "result fail,failed LEGACY-EVENTS-001/resends-history,result blocked, shard-missing,failed LEGACY-EVENTS-001/resends-history",
    ]);
    expect(reusedBuild).toEqual(Array(8).fill(true));
    expect(it.hub.refused).toEqual([]);
  } finally {
    await it.close();
  }
});
