/** An owner in an empty folder, with a small repository on the stand-in for GitHub. */
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { branchRule } from "../../dist/publisher/ruleset.js";
import { ServiceClient } from "../../dist/service/api/client.js";
import { ASSAY, folder, freePort, launch } from "./cli.ts";
import { until } from "./deployment.ts";
import { APP_ID, REPOSITORY, startGitHub } from "./github.ts";
import { forge } from "./pulls.ts";
import { git, referenceScript, tinyRepository } from "./repositories.ts";

export const BROKEN = { "openhands-agent-server/script.py": referenceScript('["legacy-drops-event"]') };

export async function newOwner(more = {}) {
  const { root } = await tinyRepository(referenceScript());
  git(root, "remote", "add", "origin", REPOSITORY);
  const people = forge(root);
  const main = () => git(root, "rev-parse", "main");
  const hub = await startGitHub(() => [{ sha: main(), message: "" }], people);
  Object.assign(hub, { hasLimits: true, rules: branchRule("main", APP_ID, { mergeQueue: true }).rules });
  const [cwd, bin] = [folder(), folder()];
  symlinkSync(ASSAY, join(bin, "assay"));
  const env = { ...more, PATH: `${bin}:${more.PATH ?? process.env.PATH}` };
  const started = [];

  /** The process is the command itself, and no shell around it. */
  function start(command, { inside = "", input, ...variables } = {}) {
    started.push(
      launch(["sh", "-c", `exec ${command}`], { cwd: join(cwd, inside), input, env: { ...env, ...variables } }),
    );
    return started.at(-1);
  }
  async function must(command, options) {
    const done = await start(command, options).done;
    expect(done.status, `${command}\n${done.stdout}${done.stderr}`).toBe(0);
    return done;
  }
  const check = (sha, name = "assay gate") => hub.on(sha, name).at(-1);
  return {
    ...{ root, people, hub, cwd, main, start, must, check },
    flags: `--git ${root} --github-api ${hub.url} --app-code good --github-token ${hub.tokenFile} --webhook ${hub.webhookFile}`,
    becomes: (sha, conclusion, name) => until(() => check(sha, name)?.conclusion).toBe(conclusion),
    async close() {
      for (const { child } of started) child.kill();
      await Promise.all(started.map(({ done }) => done));
      hub.close();
      expect(hub.refused).toEqual([]);
    },
  };
}

/** The command of that kind among those that `assay setup` has printed. */
export const printed = ({ stdout }, start) => new RegExp(`^ +(${start}.*)$`, "m").exec(stdout)[1];

/** A host that has been set up and started, with a state folder for each machine. `on` runs a command there. */
export async function runningHost() {
  const it = await newOwner();
  const address = `127.0.0.1:${await freePort()}`;
  await it.must(
    `assay setup --yes --repository ${REPOSITORY} --only LEGACY-EVENTS-001 --listen ${address} ${it.flags}`,
  );
  await it.must("sed -i 's/^poll: .*/poll: 1s/' controller/settings.yaml publisher/settings.yaml");
  const homes = { owner: folder(), controller: folder(), publisher: folder() };
  const place = (inside) => ({ inside, ASSAY_HOME: homes[inside], ASSAY_SETTINGS: "settings.yaml" });
  const on = (machine, command, more) => it.start(command, { ...place(machine), ...more });
  const parts = {};
  async function start(machine) {
    parts[machine] = on(machine, machine === "controller" ? "assay serve" : "assay publish --follow");
    await parts[machine].says(machine === "controller" ? "Serving at" : "Following");
  }
  await start("controller");
  await start("publisher");
  const token = readFileSync(join(it.cwd, "owner/keys/operator.token"), "utf8").trim();

  /** Takes a pull request through the merge queue, which must never show another conclusion than the green. */
  async function land(pull, meanwhile = () => {}) {
    await it.becomes(pull.head, "success");
    const entry = it.people.enqueue(pull);
    const shown = new Set();
    it.hub.afterWrite = ({ head_sha, name, conclusion }) => {
      if (head_sha === entry && name === "assay gate" && conclusion) shown.add(conclusion);
    };
    await meanwhile(entry);
    await it.becomes(entry, "success");
    expect([[...shown], it.hub.on(entry, "assay gate").length]).toEqual([["success"], 1]);
    it.people.merge(pull);
  }
  return { ...it, homes, parts, on, start, land, operator: new ServiceClient(`http://${address}`, token) };
}
