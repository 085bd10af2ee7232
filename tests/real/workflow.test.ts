import { copyFileSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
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

test("the job that runs the candidate has no secret of the publisher's, and cannot write", () => {
  const secrets = (job) => [...JSON.stringify(job).matchAll(/secrets\.(\w+)/g)].map(([, name]) => name);
  expect([secrets(jobs.verify), jobs.verify.permissions]).toEqual([
    ["CONTROLLER_KEY", "PROVIDER_KEY"],
    { contents: "read" },
  ]);
  expect(secrets(jobs.publish)).toEqual(["APP_KEY", "WEBHOOK"]);
  expect(jobs.verify.environment).not.toBe(jobs.publish.environment);
});

test("its scripts post each result, and one run remembers the failure of another", async () => {
  const { root, commit: good } = await tinyRepository(referenceScript());
  const it = await deployment(root, smallBundle(["LEGACY-EVENTS-001"]));
  const [origin, tools] = [folder(), folder()];
  git(origin, "init", "--initial-branch=records");
  git(origin, "commit", "--allow-empty", "--message", "Begin");
  git(origin, "config", "core.bare", "true");
  symlinkSync(ASSAY, join(tools, "assay"));
  const key = (role) => readFileSync(join(it.controller.cwd, `keys/${role}.pem`), "utf8");
  const given = {
    verify: { CONTROLLER_KEY: key("controller"), PROVIDER_KEY: key("provider"), REPOSITORY: root },
    publish: {
      APP_ID: String(APP_ID),
      APP_KEY: readFileSync(it.hub.keyFile, "utf8"),
      WEBHOOK: `${it.hub.url}/webhook`,
    },
  };

  /** As the runner does it: each job in a new folder, and one file between them. Gives the status of the publishing. */
  async function workflow(COMMIT = "") {
    const temporary = folder();
    const statuses = {};
    mkdirSync(join(temporary, "incoming"));
    for (const [name, { steps }] of Object.entries(jobs)) {
      const cwd = folder();
      for (const file of ["approval.json", "bundle.json"]) copyFileSync(join(it.owner.cwd, file), join(cwd, file));
      copyFileSync(join(it.owner.cwd, "keys/owner.pub.pem"), join(cwd, "owner.pub.pem"));
      git(cwd, "clone", join(origin, ".git"), "records");
      const runner = {
        GITHUB_API_URL: it.hub.url,
        GITHUB_SERVER_URL: it.hub.url,
        GITHUB_REPOSITORY: "owner/checks",
        RUNNER_TEMP: temporary,
      };
      const env = {
        ...given[name],
        ...runner,
        COMMIT,
        ASSAY_HOME: join(cwd, "records"),
        PATH: `${tools}:${process.env.PATH}`,
      };
      for (const step of steps.filter((each) => each.run && each.name !== "Install")) {
        const { status, stderr } = await launch(["bash", "-ec", step.run], {
          cwd: join(cwd, step["working-directory"] ?? ""),
          env,
        }).done;
        statuses[step.name] = status;
        if (step.name !== "Publish") expect(status, stderr).toBe(0);
      }
      if (existsSync(join(cwd, "records.tar")))
        copyFileSync(join(cwd, "records.tar"), join(temporary, "incoming/records.tar"));
    }
    return statuses.Publish;
  }

  try {
    expect(await workflow()).toBe(0);
    expect(it.hub.checks.map(({ head_sha, conclusion }) => [head_sha, conclusion])).toEqual(
      Array(2).fill([good, "success"]),
    );
    const faulty = commit(root, { "openhands-agent-server/script.py": referenceScript('["legacy-drops-event"]') });
    expect([await workflow(faulty), await workflow(faulty)]).toEqual([1, 1]);
    expect(it.hub.on(faulty).map(({ output }) => output.summary.match(/^result +fail$/gm).length)).toEqual([2]);
    expect(it.hub.refused).toEqual([]);
  } finally {
    await it.close();
  }
});
