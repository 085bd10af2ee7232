/** The shape `actions`: from an empty folder to checks on pull requests, with the workflow run by `act`. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { gitHubActions } from "../support/actions.ts";
import { CHECKOUT, folder, launch } from "../support/cli.ts";
import { REPOSITORY } from "../support/github.ts";
import { git } from "../support/repositories.ts";
import { BROKEN, newOwner, printed } from "../support/set-up.ts";

const FILE = join(CHECKOUT, "automation/gate.yml");
let [it, actions, pulls] = [];

async function workflow(options, status = 0) {
  const done = await actions.run("gate.yml", options);
  expect(done.status, done.output).toBe(status);
}
const states = () => Object.values(pulls).map(({ head }) => it.check(head).conclusion ?? it.check(head).output.title);

beforeAll(async () => {
  actions = gitHubActions();
  it = await newOwner(actions.env);
});
afterAll(() => it.close());

test("actionlint and shellcheck accept the workflow and the scripts", async () => {
  expect(await launch(["actionlint", FILE]).done).toMatchObject({ status: 0, stdout: "" });
  const scripts = ["install.sh", "upload.sh"].map((name) => join(CHECKOUT, "automation", name));
  expect(await launch(["shellcheck", ...scripts]).done).toMatchObject({ status: 0, stdout: "" });
});

test("only the job that runs no candidate can write, and it alone has the App's key", () => {
  const { jobs } = parse(readFileSync(FILE, "utf8"));
  const rights = Object.entries(jobs).map(([name, job]) => `${name} ${job.environment} ${job.permissions.contents}`);
  expect(rights).toEqual([
    "plan planner read",
    "verify controller read",
    "log controller read",
    "publish publisher write",
  ]);
});

test("the set-up, its upload and one workflow give the day and each pull request a check", async () => {
  pulls = {
    good: it.people.open({ "a.txt": "" }),
    bad: it.people.open(BROKEN),
    stranger: it.people.open({ "b.txt": "" }, { login: "eve", association: "NONE" }),
  };
  const setUp = await it.must(
    `assay setup --shape actions --repository ${REPOSITORY} --only LEGACY-EVENTS-001 --yes ${it.flags}`,
  );
  await it.must(printed(setUp, "sh upload.sh"));
  await workflow();

  expect(states()).toEqual(["success", "failure", "Waiting for a maintainer to ask for a run"]);
  expect(it.check(it.main(), "assay daily").conclusion).toBe("success");
  expect(Object.keys(actions.secrets())).toEqual([
    ...["CONTROLLER", "JUDGE", "PROVIDER"].map((role) => `controller_${role}_KEY`),
    ...["planner_READ_TOKEN", "publisher_APP_KEY", "publisher_WEBHOOK"],
  ]);
  const search = ["git", "grep", "-lE", 'PRIVATE KEY|github_pat_|[0-9]/webhook|"resolved": "http', "main", "records"];
  expect(await launch(search, { cwd: actions.repository }).done).toMatchObject({ status: 1, stdout: "" });
  await it.must(printed(setUp, "assay doctor"));
});

test("a merge reruns no head, an entry gets its own run, an operator admits a stranger, and a lost runner ejects nothing", async () => {
  const entry = it.people.enqueue(pulls.good);
  const loseRunners = ({ jobs }) => jobs.verify.steps.splice(0, jobs.verify.steps.length, { run: "exit 1" });
  await workflow({ change: loseRunners }, 1);
  expect(it.check(entry)).toMatchObject({ status: "queued", output: { title: "Waiting. Blocked: interrupted" } });

  // A blocked entry rests for two polls before its next try.
  await it.must("sed -i 's/^poll: .*/poll: 1s/' owner/settings.yaml");
  const pin = `actions/checkout@${"c".repeat(40)}`;
  await it.must(`sed -i 's|actions/checkout@v6|${pin}|' repository/.github/workflows/gate.yml`);
  await it.must(printed(await it.must("assay setup"), "sh upload.sh"));
  expect(git(actions.repository, "show", "main:.github/workflows/gate.yml")).toContain(pin);
  await workflow({ inputs: { pull: pulls.stranger.number } });
  expect([it.check(entry).conclusion, ...states()]).toEqual(["success", "success", "failure", "success"]);

  it.people.merge(pulls.good);
  const before = structuredClone(it.hub.checks);
  await workflow();
  expect(it.hub.checks).toEqual(before);

  const ASSAY_HOME = folder();
  git(ASSAY_HOME, "clone", "--branch", "records", actions.repository, ".");
  const { json } = await it.must("assay status --settings owner/settings.yaml --json", { ASSAY_HOME });
  expect(json.changes.map(({ state }) => state).sort()).toEqual(["fail", "pass"]);
  expect((await it.must("assay runs --json", { ASSAY_HOME })).json.runs).toHaveLength(6);
  expect(git(actions.repository, "rev-list", "--count", "evidence")).toBe("1");
});
