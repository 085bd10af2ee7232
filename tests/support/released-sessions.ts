/**
 * Two sessions at the command line, which the released program and today's program both play, word for word.
 * Each step states the exit status that the released program gives. Change a step only to cover more.
 */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { folder, freePort, write, writeQualification } from "./cli.ts";
import { startCloud } from "./cloud.ts";
import { REPOSITORY, startGitHub } from "./github.ts";
import { forge } from "./pulls.ts";
import { session } from "./released-program.ts";
import { commit, git, referenceScript, tinyRepository } from "./repositories.ts";

export const PASS = 0;
export const FAIL = 1;
export const BLOCKED = 2;
const USAGE = 64;

export const TRUST = "--trust keys/owner.pub.pem";
export const APPROVED = `--approval approval.json --keys keys ${TRUST}`;
export const APPROVE = "approve --key keys/owner.pem --yes";
export const SCENARIO = "LEGACY-EVENTS-001";
const RULE = `${SCENARIO}/resends-history`;
const PATIENCE = { timeout: 240_000, interval: 100 };
const TWO_SCENARIOS = `--only ${SCENARIO} --only WS-REPLAY-001`;

/** The account's key is made up, and only the local stand-in gets it. */
function machine(cwd, name) {
  const env = { ASSAY_HOME: join(cwd, name), ASSAY_CACHE: join(cwd, "cache"), OPENHANDS_API_KEY: "made-up" };
  return { cwd, env };
}

/** Starts `assay prepare`, and waits until its ticket is in ticket.json. */
export async function prepare(program, where, flags) {
  const preparing = program.start(`prepare ${flags} --json`.split(" "), where);
  await vi.waitUntil(() => existsSync(join(where.cwd, "ticket.json")), PATIENCE);
  return preparing;
}

/** An owner and an author on one machine, with the built-in bundle. */
export async function workOnOneMachine(program) {
  const cwd = folder();
  const where = machine(cwd, "state");
  const { expectExit, outputs } = session(program, where);

  await expectExit(PASS, "keygen");
  await expectExit(PASS, "pack");
  await expectExit(PASS, "rules --json");
  writeQualification(join(cwd, "qualification.json"), readFileSync(join(cwd, "bundle.json")));
  write(join(cwd, "assay.yaml"), "deadlines: { wait: 45s }\nlimits: { memory: 2G }\nenvironment: { COLOUR: 'no' }\n");
  await expectExit(PASS, `${APPROVE} --keys keys --repository ${REPOSITORY} --config assay.yaml`);

  // The verdict of each piece of evidence, by its path.
  const verdicts = {};
  async function run(status, out, flags, ...moreWords) {
    verdicts[out] = await expectExit(status, `run --out ${out} --json ${flags}`, ...moreWords);
  }
  await run(FAIL, "approved-fail", `${APPROVED} --only ${SCENARIO} --fault legacy-repeats-event`);
  await expectExit(PASS, "waive --key keys/owner.pem --reason Mistaken", verdicts["approved-fail"].run);
  await expectExit(PASS, `${APPROVE} --require WS-REPLAY-001/live-order`);
  await run(PASS, "shard-1", `${APPROVED} ${TWO_SCENARIOS} --shard 1/2`);
  await run(PASS, "shard-2", `${APPROVED} ${TWO_SCENARIOS} --shard 2/2`);
  await run(BLOCKED, "approved-blocked", `${APPROVED} --only ${SCENARIO} --command false`);
  await run(PASS, "self-pass", "--quick");
  await run(FAIL, "self-fail", `--only ${SCENARIO} --fault legacy-repeats-event`);
  await run(BLOCKED, "self-blocked", `--only ${SCENARIO} --no-sandbox --command false`);
  await expectExit(PASS, `join shard-1 shard-2 ${APPROVED} --json`);
  verdicts["joined/evidence"] = await expectExit(PASS, `judge shard-1 shard-2 ${TRUST} --out joined --json`);
  await expectExit(FAIL, `export approved-fail ${TRUST} --out exported`);
  verdicts["exported/evidence.tar.gz"] = await expectExit(FAIL, `judge exported/evidence.tar.gz ${TRUST} --json`);
  await expectExit(BLOCKED, `judge approved-fail ${TRUST} --current approval.json --json`);
  await expectExit(BLOCKED, `judge self-pass ${TRUST} --json`);
  await expectExit(FAIL, "diff self-pass self-fail --json");
  await expectExit(PASS, "report self-fail");

  const preparing = await prepare(program, where, `--only ${SCENARIO}`);
  await expectExit(PASS, "verify ticket.json --json");
  const prepared = await preparing.done;
  expect(prepared.status, prepared.stderr).toBe(PASS);
  outputs.push({ asked: "prepare", json: prepared.json });

  await expectExit(PASS, "init notes");
  await expectExit(PASS, "init flows --example node-red");
  await expectExit(PASS, "pack notes --out notes.json");
  await expectExit(PASS, "qualify --contract notes --no-sandbox --out notes-qualification.json --json");
  await expectExit(PASS, "explore --seed 1 --sequences 1 --json");
  await expectExit(BLOCKED, `doctor ${APPROVED} --json`);

  await expectExit(USAGE, "no-such-command");
  await expectExit(USAGE, "run --no-such-flag --json");
  await expectExit(USAGE, "run --only NO-SUCH-001 --json");
  await expectExit(USAGE, "run --approval approval.json --json");
  await expectExit(USAGE, "judge self-pass --json");
  await expectExit(USAGE, "keygen owner");

  const { runs } = await expectExit(PASS, "runs --json");
  return { cwd, where, outputs, verdicts, runs };
}

/** A repository whose server is the reference server, and stand-ins for GitHub and for OpenHands Cloud. */
async function startDeployment(program, cleanUps) {
  const cwd = folder();
  const { root } = await tinyRepository(referenceScript());
  git(root, "remote", "add", "origin", REPOSITORY);
  const main = git(root, "rev-parse", "main");
  const people = forge(root);
  const hub = await startGitHub(() => [{ sha: main, message: "A change" }], people);
  cleanUps.push(hub.close);

  await session(program, { cwd }).expectExit(PASS, "keygen owner controller provider judge tokens");
  const token = (kind) => readFileSync(join(cwd, `keys/${kind}.token`), "utf8").trim();
  const cloud = await startCloud(token("claim"));
  cleanUps.push(cloud.close);

  const listen = `127.0.0.1:${await freePort()}`;
  const url = `http://${listen}`;
  function client(name) {
    const { env } = machine(cwd, name);
    return { cwd, env: { ...env, ASSAY_CONTROLLER: url, ASSAY_TOKEN_FILE: `keys/${name}.token` } };
  }

  /** The service is always given the first approval, so a later approval can only come from its state folder. */
  async function serve(by) {
    const flags = `--approval first.json --bundle bundle.json --keys keys ${TRUST} --listen ${listen} --poll 1s --gate`;
    const places = ["--git", root, "--github-api", hub.url, "--github-token", hub.tokenFile];
    const service = by.start(["serve", ...flags.split(" "), ...places], machine(cwd, "controller"));
    function stop() {
      service.child.kill();
      return service.done;
    }
    await service.says(url);
    return stop;
  }

  async function request(route, tokenKind, body) {
    const [method, path] = route.split(" ");
    const headers = tokenKind ? { authorization: `Bearer ${token(tokenKind)}` } : {};
    const response = await fetch(`${url}/v1/${path}`, { method, headers, body: body && JSON.stringify(body) });
    const type = response.headers.get("content-type")?.split(";")[0];
    const text = await response.text();
    return { status: response.status, type, json: type === "application/json" ? JSON.parse(text) : undefined };
  }

  async function untilEnded(isJob) {
    const state = async () => (await request("GET status", "operator")).json.jobs.findLast(isJob)?.state;
    await vi.waitUntil(async () => (await state()) === "ended", PATIENCE);
  }

  return {
    cwd,
    root,
    main,
    people,
    hub,
    cloud,
    url,
    serve,
    request,
    untilEnded,
    operator: client("operator"),
    publisher: client("publisher"),
    publishFlags: [...hub.flags, "--webhook", hub.webhookFile],
  };
}

/** Asks each route with each token and with none. No request changes the queue, the log or the approval. */
async function askEachRoute({ request }, { run, seal, approval, bundle }) {
  const secret = "a".repeat(32);
  const routes = [
    ["GET status", "GET status"],
    ["GET log", "GET log"],
    ["GET runs/RUN/evidence", `GET runs/${run}/evidence`],
    ["GET runs/UNKNOWN/evidence", "GET runs/unknown/evidence"],
    ["GET bundles/DIGEST", `GET bundles/${bundle}`],
    ["GET terms/DIGEST", `GET terms/${approval}`],
    ["GET terms/UNKNOWN", `GET terms/${"0".repeat(64)}`],
    ["GET reports/RUN/SEAL", `GET reports/${run}/${seal}`],
    ["PUT publisher", "PUT publisher", { approval, version: 2, trouble: null }],
    ["PUT claims/SECRET, malformed", `PUT claims/${secret}`, {}],
    ["PUT claims/SECRET/evidence, with no claim", `PUT claims/${secret}/evidence`, {}],
    ["POST jobs, malformed", "POST jobs", {}],
    ["DELETE jobs/UNKNOWN", "DELETE jobs/unknown"],
    ["DELETE runs/RUN/storage", `DELETE runs/${run}/storage`],
    ["PUT approval, malformed", "PUT approval", {}],
    ["POST waivers, malformed", "POST waivers", {}],
    ["GET UNKNOWN", "GET unknown"],
  ];
  const answers = [];
  for (const [name, route, body] of routes) {
    for (const tokenKind of [undefined, "claim", "publisher", "operator"]) {
      answers.push({ asked: `${name}, token: ${tokenKind ?? "none"}`, ...(await request(route, tokenKind, body)) });
    }
  }
  return answers;
}

/**
 * An operator with a service, a gate, an automation and a publisher. The bundle has one scenario, since only a run of a
 * whole bundle is published. The service is stopped at the end, with two jobs in its queue.
 */
export async function operateDeployment(program, cleanUps) {
  const deployment = await startDeployment(program, cleanUps);
  const { cwd, root, main, people, cloud, url, publishFlags } = deployment;
  const { expectExit, outputs } = session(program, deployment.operator);
  const publisher = session(program, deployment.publisher, outputs);

  await expectExit(PASS, "pack");
  const bundle = JSON.parse(readFileSync(join(cwd, "bundle.json")));
  bundle.manifest.scenarios = bundle.manifest.scenarios.filter(({ id }) => id === SCENARIO);
  write(join(cwd, "bundle.json"), JSON.stringify(bundle));
  writeQualification(join(cwd, "qualification.json"), readFileSync(join(cwd, "bundle.json")));
  await expectExit(PASS, `${APPROVE} --keys keys --repository ${REPOSITORY} --bundle bundle.json --out first.json`);
  await expectExit(PASS, `${APPROVE} --previous first.json`);

  git(root, "switch", "--create", "faulty");
  commit(root, { "openhands-agent-server/script.py": referenceScript('["legacy-repeats-event"]') });
  git(root, "switch", "main");
  const built = await expectExit(PASS, `build --commit main --only ${SCENARIO} --json --git`, root);
  await expectExit(PASS, `bisect ${RULE} --from main --to faulty --json --git`, root);

  const stop = await deployment.serve(program);
  const publish = `publish --approval first.json ${TRUST} --gate --json`;
  // No publisher has called yet, so `activate` cannot read the approval back from one.
  await expectExit(BLOCKED, `activate ${TRUST} --wait 1ms --json`);
  const pull = people.open({ "a.txt": "" });
  await deployment.untilEnded((job) => job.gate?.pull === pull.number);

  await expectExit(PASS, `automation deploy ${TRUST} --json --controller`, url, "--cloud", cloud.url);
  await expectExit(PASS, "automation enable --json");
  const daily = await expectExit(PASS, "automation dispatch --json");
  await cloud.lastRun();
  await expectExit(PASS, "automation disable --json");
  await expectExit(PASS, "automation status --json");
  await expectExit(PASS, `automation pack ${TRUST} --controller`, url);

  const failing = await expectExit(FAIL, `queue --commit faulty --here --wait ${TRUST} --json`);
  await expectExit(PASS, "waive --key keys/owner.pem --reason Mistaken", failing.run);
  await publisher.expectExit(FAIL, publish, ...publishFlags);
  await expectExit(PASS, "runs --json");
  await expectExit(PASS, "runs fetch --out fetched --json", failing.run);
  await expectExit(FAIL, `readiness ${TRUST} --app-id 1 --json`);

  // A stranger's pull request does not run unasked, so its successor approval goes on waiting.
  const stranger = people.open({ "b.txt": "" }, { login: "eve", association: "NONE" });
  await expectExit(PASS, `${APPROVE} --pull ${stranger.number} --out successor.json`);
  await expectExit(PASS, `activate ${TRUST} --approval successor.json --json`);
  const held = async () => (await deployment.request("GET status", "operator")).json.gate.held;
  await vi.waitUntil(async () => (await held()).includes(stranger.number), PATIENCE);
  await publisher.expectExit(PASS, publish, ...publishFlags);

  const waiting = await expectExit(PASS, "queue --json --commit", main);
  const spare = await expectExit(PASS, "queue --json --commit", main);
  await expectExit(BLOCKED, "queue cancel no-such-job --json");
  await expectExit(PASS, "queue list --json");
  const answers = await askEachRoute(deployment, daily);
  const status = (await deployment.request("GET status", "operator")).json;
  await stop();
  return { ...deployment, outputs, answers, status, built, publish, daily, failing, waiting, spare };
}
