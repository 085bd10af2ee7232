/** The parts of a deployment, each in a folder of its own, with only the keys that it should have. */
import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { assay, folder, freePort, launch, start, write, writeQualification } from "./cli.ts";
import { REPOSITORY, startGitHub } from "./github.ts";
import { forge } from "./pulls.ts";
import { git } from "./repositories.ts";

export const until = (look, seconds = 180) => expect.poll(look, { timeout: seconds * 1000, interval: 250 });

export async function deployment(root, bundle, { env = {}, publicUrl, port, config = "" } = {}) {
  git(root, "remote", "add", "origin", REPOSITORY);
  const people = forge(root);
  const hub = await startGitHub(
    () =>
      git(root, "log", "--reverse", "--format=%H %s", "main")
        .split("\n")
        .map((line) => ({ sha: line.slice(0, 40), message: line.slice(41) })),
    people,
  );
  hub.hasLimits = true;
  const listen = `127.0.0.1:${port ?? (await freePort())}`;
  const url = publicUrl ?? `http://${listen}`;
  const machine = (cwd = folder()) => ({ cwd, env: { ...env, ASSAY_HOME: join(cwd, "home") } });
  const [owner, controller, publisher] = [machine(), machine(), machine()];
  const carry = (from, to, ...names) => {
    mkdirSync(join(to.cwd, "keys"), { recursive: true });
    for (const name of names) copyFileSync(join(from.cwd, name), join(to.cwd, name));
  };
  const must = async (args, where) => {
    const done = await assay(args, where);
    expect(done.status, done.stdout + done.stderr).toBe(0);
    return done;
  };

  await must(["keygen", "controller", "provider", "judge", "tokens"], controller);
  await must(["keygen", "owner"], owner);
  carry(
    controller,
    owner,
    ...["controller", "provider", "judge"].map((role) => `keys/${role}.pub.pem`),
    "keys/operator.token",
  );
  const approve = (next, ...more) => {
    write(join(owner.cwd, "bundle.json"), next);
    writeQualification(join(owner.cwd, "qualification.json"), next);
    return must(["approve", "--key", "keys/owner.pem", "--bundle", "bundle.json", "--yes", ...more], owner);
  };
  write(join(owner.cwd, "assay.yaml"), config);
  await approve(bundle, "--keys", "keys", "--repository", REPOSITORY, "--config", "assay.yaml");
  carry(owner, controller, "approval.json", "bundle.json", "keys/owner.pub.pem");
  carry(owner, publisher, "approval.json", "keys/owner.pub.pem");
  carry(controller, publisher, "keys/publisher.token");

  const started = [];
  const keep = async (running, ready) => {
    started.push(running);
    if (ready) await running.says(ready);
    return running;
  };
  const trust = ["--trust", "keys/owner.pub.pem"];
  const publishFlags = [
    ...trust,
    "--controller",
    url,
    "--token",
    "keys/publisher.token",
    ...hub.flags,
    "--webhook",
    hub.webhookFile,
  ];
  const operatorEnv = { ...owner.env, ASSAY_CONTROLLER: url, ASSAY_TOKEN_FILE: "keys/operator.token" };
  return {
    ...{ hub, people, url, trust, owner, controller, publisher, approve, publishFlags },
    token: (kind) => readFileSync(join(controller.cwd, `keys/${kind}.token`), "utf8").trim(),
    operate: (...args) => assay(args, { cwd: owner.cwd, env: operatorEnv }),
    serve(...more) {
      const address = ["--listen", listen, ...(publicUrl ? ["--public-url", publicUrl] : [])];
      const terms = ["--approval", "approval.json", "--bundle", "bundle.json", "--keys", "keys", ...trust];
      return keep(
        start(["serve", "--git", root, "--poll", "1s", ...address, ...terms, ...more], controller),
        "Serving at",
      );
    },
    follow: (...more) =>
      keep(start(["publish", "--follow", "--poll", "0.5s", ...publishFlags, ...more], publisher), "Following"),
    launch: (argv, options) => keep(launch(argv, options)),
    async close() {
      for (const { child } of started) child.kill();
      await Promise.all(started.map(({ done }) => done));
      hub.close();
    },
  };
}
