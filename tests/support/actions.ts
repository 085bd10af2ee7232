/** Runs a workflow with `act`, on this machine. What `act` lacks of GitHub is put in by changing a copy of the workflow. */
import { chmodSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { CHECKOUT, folder, launch, write } from "./cli.ts";
import { git } from "./repositories.ts";

/** It keeps the repository, and a file for each secret, in $HOSTED. */
const GH = `case "$1 $2" in
  "repo view") test -d "$HOSTED/repository" && echo "$HOSTED/repository" ;;
  "repo create") git init --quiet --bare --initial-branch=main "$HOSTED/repository" ;;
  "secret set") cat >"$HOSTED/secrets/$7_$3" ;;
  "auth setup-git" | "api --silent") echo "$*" >>"$HOSTED/calls" ;;
  *) exit 1 ;;
esac`;

/** Gives a folder with a shell script for each name. */
export function programs(scripts) {
  const bin = folder();
  for (const [name, script] of Object.entries(scripts))
    chmodSync(write(join(bin, name), `#!/bin/sh\n${script}\n`), 0o755);
  return bin;
}

function stepOnThisMachine({ uses, with: inputs = {}, ...step }, job) {
  if (!uses) return step;
  const env = Object.fromEntries(
    Object.entries(inputs).map(([name, value]) => [`WITH_${name.replaceAll("-", "_")}`, value]),
  );
  const run = `node '${join(CHECKOUT, "tests/support/action.mjs")}' ${uses} ${job.permissions?.contents}`;
  return { name: uses, ...step, env, run };
}

/**
 * `act` gives each job every secret and variable. On GitHub, those of an environment reach only the jobs that name it.
 * `act` also lacks `strategy.job-total`.
 */
function jobOnThisMachine({ environment, ...job }) {
  const steps = job.steps.map((step) => stepOnThisMachine(step, job));
  const text = JSON.stringify({ ...job, steps }).replace("strategy.job-total", () => job.strategy.matrix.shard.length);
  return JSON.parse(environment ? text.replace(/\b(secrets|vars)\.(\w+)/g, `($1.${environment}_$2 || $1.$2)`) : text);
}

/** A secret or a variable of an environment is named ENVIRONMENT_NAME. `bin` has `gh`, and stands in for the machine's set-up. */
export function gitHubActions(more = {}) {
  const hosted = folder();
  mkdirSync(join(hosted, "secrets"));
  const bin = programs({ gh: GH, sudo: "", pipx: "", ...more });
  const env = { HOSTED: hosted, PATH: `${bin}:${process.env.PATH}` };
  const repository = join(hosted, "repository");
  const secrets = () =>
    Object.fromEntries(
      readdirSync(join(hosted, "secrets")).map((name) => [name, readFileSync(join(hosted, "secrets", name), "utf8")]),
    );

  /** `change` edits the workflow. Gives `act`'s status, and its output. */
  async function run(file, { inputs = {}, vars = {}, variables = {}, change = () => {} } = {}) {
    const cwd = folder();
    git(cwd, "clone", repository, ".");
    const workflow = parse(readFileSync(join(cwd, ".github/workflows", file), "utf8"));
    change(workflow);
    for (const [name, job] of Object.entries(workflow.jobs)) workflow.jobs[name] = jobOnThisMachine(job);
    const pairs = (flag, values) => Object.entries(values).flatMap(([name, value]) => [flag, `${name}=${value}`]);
    const argv = [
      ...["act", "workflow_dispatch", "--workflows", write(join(cwd, "changed.yml"), JSON.stringify(workflow))],
      ...["--platform", "ubuntu-24.04=-self-hosted", "--container-daemon-socket", "-", "--no-cache-server"],
      ...["--action-offline-mode", "--action-cache-path", folder()],
      ...pairs("--secret", { GITHUB_TOKEN: "none", ...secrets() }),
      ...pairs("--var", vars),
      ...pairs("--input", inputs),
      ...pairs("--env", { ARTIFACTS: folder(), ...variables }),
    ];
    const own = { ACT_DISABLE_VERSION_CHECK: "1", XDG_CONFIG_HOME: folder() };
    const { status, stdout, stderr } = await launch(argv, { cwd, env: { ...env, ...own } }).done;
    return { status, output: stdout + stderr };
  }
  return { hosted, repository, env, secrets, run };
}
