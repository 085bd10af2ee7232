/** The set-up's faults are blocked, and the candidate's fail. */
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import {
  assay,
  codes,
  expectBlocked,
  failed,
  folder,
  freePort,
  judged,
  launch,
  living,
  QUICK,
  REFERENCE,
  rules,
  SERVE,
  write,
} from "../support/cli.ts";
import { commandFor, nodesBelow } from "../support/patched.ts";
import { rogue, runHere, smallBundle } from "../support/runs.ts";

const only = ["LEGACY-EVENTS-001"];

/** A folder with the reference server, and this script run first. `serve(handler)` takes over every POST. */
function patch(script) {
  const root = folder();
  write(
    join(root, "main.mjs"),
    `import http from "node:http";
    import { syncBuiltinESMExports } from "node:module";
    const { emit } = http.Server.prototype;
    const serve = (handler) => {
      http.Server.prototype.emit = function (name, ...args) {
        return name === "request" && args[0].method === "POST" ? handler(...args) : emit.call(this, name, ...args);
      };
    };
    ${script};
    syncBuiltinESMExports();
    await import(${JSON.stringify(REFERENCE)});`,
  );
  return root;
}
const patched = (script) => `exec '${process.execPath}' '${patch(script)}/main.mjs'`;

const rerouted = (host) =>
  patched(`const { request } = http;
    http.request = (url, options) => request(url.replace(/127.0.0.1:\\d+/, "${host}"), options)`);

// A label of more than 63 characters fails to resolve without any query being sent.
const UNRESOLVABLE = `${"x".repeat(70)}.invalid`;

test.for([
  ["there is no such program", async () => ({ command: "no-such-server" }), "candidate-absent", /not found/],
  [
    "there is no such environment",
    async () => ({ candidate: { kind: "venv", folder: folder() } }),
    "candidate-absent",
    /bin\/python/,
  ],
  [
    "nothing listens at the URL",
    async () => ({ candidate: { kind: "url", url: `http://127.0.0.1:${await freePort()}` } }),
    "candidate-absent",
    /ECONNREFUSED/,
  ],
  [
    "the server exits at once",
    async () => ({ command: "echo no licence; exit 3" }),
    "start-failed",
    /status 3.*no licence/,
  ],
  [
    "the server's error is wrapped in a column of its log, and other output follows",
    async () => ({
      command: `printf '%s\\n' 'ERROR Traceback' '      PermissionError: [Errno 13]' '      denied: meta.json' 'INFO  Exiting' a b c; exit 3`,
    }),
    "start-failed",
    /status 3\. Its log says: PermissionError: \[Errno 13\] denied: meta\.json$/,
  ],
  [
    "the server is never ready",
    async () => ({ command: "sleep 60", settings: { deadlines: { start: 0.2 } } }),
    "start-failed",
    /not ready/,
  ],
  ["the key is refused", async () => ({ command: `OH_SESSION_API_KEYS_0=other ${SERVE}` }), "key-refused", /401/],
  [
    "the provider's address is closed",
    async () => ({ providerUrl: `http://127.0.0.1:${await freePort()}` }),
    "provider-unreachable",
    /ECONNREFUSED/,
  ],
  [
    "the provider's name does not resolve",
    async () => ({ providerUrl: `http://${UNRESOLVABLE}` }),
    "provider-unreachable",
    /getaddrinfo/,
  ],
  [
    "only the candidate cannot reach the provider",
    async () => ({ command: rerouted(`127.0.0.1:${await freePort()}`) }),
    "provider-unreachable",
    /No model call/,
  ],
  [
    "only the candidate cannot resolve the provider",
    async () => ({ command: rerouted(UNRESOLVABLE) }),
    "provider-unreachable",
    /No model call/,
  ],
  [
    "something kills the server",
    async () => ({ command: patched('serve(() => process.kill(process.pid, "SIGKILL"))') }),
    "candidate-killed",
    /signal 9/,
  ],
  [
    "someone stops the server",
    async () => ({ command: patched('serve(() => process.kill(process.pid, "SIGTERM"))') }),
    "candidate-killed",
    /signal 15/,
  ],
  [
    "its file is written during the run",
    async () => ({ command: patched('(await import("node:fs")).appendFileSync(process.argv[1], " ")') }),
    "artifact-changed",
    /main.mjs/,
  ],
  [
    "no verifier comes in the time to live",
    async () => ({ verifier: async () => {}, settings: { deadlines: { run: 1 } } }),
    "run-timeout",
    /1 s/,
  ],
])("blocked when %s", async ([, setUp, code, reason]) => {
  const { verdict } = await runHere({ only, ...(await setUp()) });
  expect([verdict.result, verdict.blockers[0]]).toMatchObject([
    "blocked",
    { code, reason: expect.stringMatching(reason) },
  ]);
  expect(failed(verdict)).toEqual([]);
});

test.for([
  ["stays silent", "serve(() => true)", "none in 1 s"],
  ["hangs up", "serve((request) => request.socket.destroy())", "socket hang up"],
  [
    "sends an endless body",
    'serve((_, response) => setInterval(() => response.write("x".repeat(9999)), 1))',
    "a body over 65536 bytes",
  ],
  [
    "answers with no JSON",
    'serve((_, response) => response.writeHead(201).end("<html>"))',
    "text that is not JSON: <html>",
  ],
  ["redirects", 'serve((_, response) => response.writeHead(307, { location: "/ready" }).end())', "307"],
])("fail when the server %s", async ([, script, found]) => {
  const settings = { deadlines: { wait: 1 }, limits: { message: "64K" } };
  // As the reference server, whose route to the provider is known to be the controller's.
  const { verdict } = await runHere({
    only,
    settings,
    candidate: { kind: "reference", folder: patch(script), faults: [] },
  });
  expect([verdict.result, rules(verdict)[0].found]).toEqual(["fail", found]);
});

test("a scenario that kills the server does not spoil the verdict of one beside it", async () => {
  const script = `const { prototype } = http.Server, pass = prototype.emit;
    prototype.emit = function (name, ...args) {
      return args[0]?.url?.includes("limit=101") ? process.exit(1) : pass.call(this, name, ...args);
    }`;
  const { verdict } = await runHere({ only: ["PAGE-PARAMS-001", "WS-RESTART-001"], command: patched(script) });
  expect(verdict.scenarios.map(({ id, result }) => `${id} ${result}`)).toEqual([
    "PAGE-PARAMS-001 fail",
    "WS-RESTART-001 pass",
  ]);
});

test("a crash that no scenario causes alone is not forgiven", async () => {
  const script = "let posts = 0; serve(() => ++posts === 2 && process.exit(1))";
  const once = `if (!(await import("node:fs")).existsSync("crashed")) { (await import("node:fs")).writeFileSync("crashed", ""); ${script} }`;
  const { verdict } = await runHere({ only: ["LEGACY-EVENTS-001", "WS-REPLAY-001"], command: patched(once) });
  expect(failed(verdict)).toEqual(["WS-REPLAY-001/completes", "LEGACY-EVENTS-001/completes"]);
});

test("a restart that fails is explained by what the server wrote then, and not by an earlier error", async () => {
  const command = `if [ -e started ]; then echo no licence; exit 3; fi; touch started; echo "KeyError: old"; ${SERVE}`;
  const { verdict } = await runHere({ only: ["WS-RESTART-001"], command });
  expect(rules(verdict)[0]).toMatchObject({
    result: "fail",
    found: "The server exited with status 3. Its log says: no licence",
  });
});

test("a crash while no scenario is under way fails", async () => {
  const verifier = async (ticket) => {
    const [server] = nodesBelow(process.pid, "patched.mjs");
    process.kill(server, "SIGUSR2");
    await expect.poll(() => living([server])).toEqual([]);
    await rogue((action, send) => send(action))(ticket);
  };
  const command = commandFor('process.on("SIGUSR2", () => process.exit(1))');
  const { verdict } = await runHere({ only, command, verifier });
  expect([verdict.result, failed(verdict)]).toEqual(["fail", ["LEGACY-EVENTS-001/completes"]]);
});

test("a server that was killed from outside is not blamed in evidence that never got its seal", async () => {
  const out = join(folder(), "out");
  const command = commandFor('onPost(() => process.kill(process.pid, "SIGKILL"))');
  expect(codes((await runHere({ only, command, out })).verdict)).toEqual(["candidate-killed"]);
  rmSync(join(out, "seal.dsse.json"));
  const { json } = await judged(out);
  expect([codes(json), rules(json)[0].code, failed(json)]).toEqual([["proof-missing"], "candidate-killed", []]);
});

test("a server that is sent to a route which the provider does not serve is not blamed", async () => {
  const command = patched(`const { request } = http;
    http.request = (url, options) => request(url.replace("/v1/", "/"), options)`);
  const { verdict, evidence } = await runHere({ only, command, settings: { deadlines: { wait: 3 } } });
  expect([verdict.result, codes(verdict), failed(verdict)]).toEqual(["blocked", ["provider-refused"], []]);
  expect(String(evidence.get("witness.jsonl"))).toContain("/chat/completions");
});

test("a failure counts though a later server cannot start", async () => {
  const command = `${commandFor("if (process.env.OH_DEFERRED_INIT) process.exit(3)")} legacy-drops-event`;
  const { verdict } = await runHere({ only: [...only, "AUTH-INIT-001"], command, jobs: 1 });
  expect([verdict.result, failed(verdict)]).toEqual(["fail", ["LEGACY-EVENTS-001/resends-history"]]);
});

test("a lost connection is not excused by a proposed scenario beside it that loses one too", async () => {
  const script = `const pass = http.Server.prototype.emit;
    http.Server.prototype.emit = function (name, request, ...rest) {
      const isFirstLegacySocket = name === "upgrade" && !fs.existsSync("dropped");
      if (isFirstLegacySocket) fs.writeFileSync("dropped", "");
      const hangsUp = isFirstLegacySocket || request?.url?.includes("limit=101");
      return hangsUp ? request.socket.destroy() : pass.call(this, name, request, ...rest);
    }`;
  const bundle = JSON.parse(smallBundle([...only, "PAGE-PARAMS-001"]));
  for (const rule of bundle.manifest.scenarios.find(({ id }) => id === "PAGE-PARAMS-001").rules)
    rule.status = "proposed";
  const { verdict } = await runHere({
    only: [],
    bundle: Buffer.from(JSON.stringify(bundle)),
    command: commandFor(script),
  });
  expect(verdict.result).toBe("fail");
  expect(failed(verdict)).toContain("LEGACY-EVENTS-001/completes");
});

test("fail when a scenario is flooded", async () => {
  const { verdict } = await runHere({ only, settings: { limits: { scenario: "5K" } } });
  expect([verdict.result, rules(verdict)[0].found]).toEqual(["fail", "more than 5120 bytes in one scenario"]);
});

test("a URL is at best blocked, and its observations are shown", async () => {
  const [PORT, key] = [String(await freePort()), "a-key-of-my-own"];
  const server = launch([process.execPath, REFERENCE], {
    env: { PORT, OH_SESSION_API_KEYS_0: key, OH_CONVERSATIONS_PATH: folder() },
  });
  onTestFinished(() => server.child.kill());
  await expect.poll(() => fetch(`http://127.0.0.1:${PORT}/ready`).then(({ ok }) => ok), { timeout: 20_000 }).toBe(true);
  const run = await assay(["run", "--url", `http://127.0.0.1:${PORT}/`, "--only", "WS-RE*", ...QUICK, "--json"], {
    env: { ASSAY_SESSION_KEY: key },
  });
  expectBlocked(run, "unbound");
  const completes = rules(run.json).filter(({ id }) => id.endsWith("/completes"));
  expect(completes.map(({ result, code }) => code ?? result)).toEqual(["pass", "pass", "control-unavailable"]);
});

test("preflight names all that a machine lacks, and creates nothing", async () => {
  const cwd = folder();
  const config = write(join(folder(), "assay.yaml"), "disk: { build: 900T }");
  const env = { PATH: folder(), ASSAY_HOME: join(cwd, "home"), ASSAY_CACHE: join(cwd, "cache") };
  const run = await assay(["run", "--git", ".", "--commit", "main", "--config", config, "--json", ...QUICK], {
    cwd,
    env,
  });
  expect([run.status, codes(run.json)]).toEqual([2, ["uv-missing", "sandbox-unavailable", "disk-low", "git-missing"]]);
  expect(run.json.blockers[1].advice).toContain("--no-sandbox");
  expect(readdirSync(cwd)).toEqual([]);
});

test("the doctor gives a fix for each thing that is missing", async () => {
  const { status, json } = await assay(["doctor", "--json"], { env: { PATH: folder() } });
  const fixes = Object.fromEntries(json.checks.map(({ name, fix }) => [name, fix]));
  expect(status).toBe(2);
  expect(fixes).toMatchObject({
    uv: expect.stringContaining("Install uv"),
    git: expect.stringContaining("Install git"),
    sandbox: expect.stringContaining("Ubuntu 24.04"),
  });
});
