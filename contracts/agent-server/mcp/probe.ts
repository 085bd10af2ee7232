import { all, each, edit, equal, type HttpRequest, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { fileHas } from "../checks.ts";
import { post, shellIn, workspaceOf } from "../client.ts";
import { FOLDER, refusalsAre, repliesFit, replyFits } from "../plugin/checks.ts";
import { routeScenario } from "../real-scenario.ts";
import { ANSWER_MCP, headerAt, remote, toolCallsAt, writeProgram } from "./servers.ts";

const TOOLS = [
  { name: "weather", parameters: { city: { type: "string" } }, result: "Snow in 東京" },
  { name: "broken", result: "No such city", isError: true },
];
const NAMES = TOOLS.map(({ name }) => name);
const ARGUMENTS = { city: 'naïve "東京"', days: [1, null], note: "$HOME" };

/** How a client gives a credential, and the header that the MCP server must then get. */
const CREDENTIALS = {
  bearer: { given: { auth: { strategy: "bearer", value: "one" } }, header: "authorization", value: "Bearer one" },
  "named key": {
    given: { auth: { strategy: "api_key", value: "two", header_name: "X-Key" } },
    header: "x-key",
    value: "two",
  },
  basic: {
    given: { auth: { strategy: "basic", username: "ann", password: "three" } },
    header: "authorization",
    // The witness decodes Basic credentials.
    value: "Basic ann:three",
  },
  "auth header": { given: { auth: { strategy: "header", headers: { "X-A": "four" } } }, header: "x-a", value: "four" },
  "plain header": { given: { type: "shttp", headers: { "X-B": "five" } }, header: "x-b", value: "five" },
};

const STDIO_SERVER = `import json, os, sys
${ANSWER_MCP}
with open("pid", "w") as file:
    file.write(str(os.getpid()))
keys = [name for name in os.environ if name.startswith(("OH_SECRET", "OH_SESSION"))]
texts = [sys.argv[1], os.environ["GREETING"], os.getcwd(), f"{len(keys)} keys"]
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        print(json.dumps(answer(message, texts)), flush=True)
`;

/** Gives the program up to 5 s to end. A process that has ended has no command line. */
const AWAIT_END = `for try in $(seq 100); do
  if grep -q server.py "/proc/$(cat pid)/cmdline"; then echo runs > state; sleep 0.05; else echo ended > state; break; fi
done`;

function probe(server: object, more: object = {}): HttpRequest {
  return post("/api/mcp/test", { server, timeout: 120, ...more });
}

function invalidProbes(url: string): Record<string, HttpRequest> {
  const auth = { strategy: "bearer", value: "one" };
  return {
    "no url": probe({ type: "http" }),
    "unknown transport": probe({ transport: "pigeon", url }),
    "two credentials": probe(remote(url, { auth, headers: { AUTHORIZATION: "Bearer two" } })),
    "misplaced authentication": probe(remote(url, { authentication: { type: "oauth" } })),
    "no time": probe(remote(url), { timeout: 0 }),
    "too much time": probe(remote(url), { timeout: 121 }),
    "no server": post("/api/mcp/test", { server: "text" }),
  };
}

async function probeProgram(stage: Stage): Promise<void> {
  const cwd = workspaceOf(stage, "program");
  await writeProgram(stage, cwd, STDIO_SERVER);
  const server = { command: `${cwd}/python`, args: ["-I", "server.py", "a b"], env: { GREETING: "hej" }, cwd };
  await stage.request("program", probe(server, { tool_call: { name: "report" } }));
  await shellIn(stage, cwd, AWAIT_END);
  await stage.file("state", `${cwd}/state`);
  await stage.request("no program", probe({ type: "stdio", command: `${cwd}/absent` }));
}

async function probeSilence(stage: Stage): Promise<void> {
  const silent = await stage.peer("silent peer", { kind: "receiver", replies: [{ held: true }] });
  await stage.request("silent", probe(remote(silent.url), { timeout: 0.3 }));
}

export const mcpProbe: Scenario = routeScenario({
  id: "MCP-TEST-001",
  title: "A test of an MCP server tells the truth about it",
  scope: "Servers over HTTP and over stdio, each kind of credential but OAuth, and servers that fail or stay silent.",

  async drive(stage) {
    const { url } = await stage.peer("tools", { kind: "mcp", tools: TOOLS });
    await stage.request("list", probe({ url }, { name: "  " }));
    await stage.request("call", probe(remote(url), { tool_call: { name: "weather", arguments: ARGUMENTS } }));
    await stage.request("failing call", probe(remote(url), { tool_call: { name: "broken" } }));
    await stage.request("unknown tool", probe(remote(url), { tool_call: { name: "absent" } }));
    for (const [label, request] of Object.entries(invalidProbes(url))) await stage.request(label, request);
    for (const [label, { given }] of Object.entries(CREDENTIALS)) {
      const peer = await stage.peer(`${label} peer`, { kind: "mcp", tools: TOOLS });
      await stage.request(label, probe({ url: peer.url, ...given }));
    }
    const locked = await stage.peer("locked peer", { kind: "mcp", token: "made-up", tools: TOOLS });
    await stage.request("locked", probe(remote(locked.url)));
    await Promise.all([probeProgram(stage), probeSilence(stage)]);
  },

  rules: [
    rule({
      name: "lists-tools",
      promise: "A test of a working MCP server gives the names of its tools, in order",
      symptom: "A test of a working MCP server did not give the names of its tools in order",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.remove("list", "tools.1")],
      check: (record) => replyFits(record, "list", { ok: true, tools: NAMES, tool_result: null, oauth_state: null }),
    }),
    rule({
      name: "calls-tool",
      promise:
        "A test of an MCP server calls only the listed tool that the client names, once, with the same arguments",
      symptom: "A test of an MCP server did not call exactly the named tool, once and with the given arguments",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.repeat("tools", "tools/call"), edit.replace("tools", "$HOME", "/home")],
      check: (record) =>
        equal("the tool calls", toolCallsAt(record, "tools"), [
          ["weather", ARGUMENTS],
          ["broken", {}],
        ]),
    }),
    rule({
      name: "gives-result",
      promise: "A test of an MCP server gives the tool's text and error flag, and is still `ok` if the tool fails",
      symptom: "A test of an MCP server misreported the tool's text, its error flag or `ok`",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("failing call", "tool_result.is_error", false), edit.field("unknown tool", "ok", false)],
      check: (record) =>
        repliesFit(record, {
          call: { ok: true, tools: NAMES, tool_result: { is_error: false, text: "Snow in 東京" } },
          "failing call": { ok: true, tool_result: { is_error: true, text: "No such city" } },
          "unknown tool": { ok: true, tool_result: { is_error: true } },
        }),
    }),
    rule({
      name: "sends-credentials",
      promise: "Each request to an MCP server carries the credential or header that the client gave for that server",
      symptom: "A request to an MCP server lacked the credential or the header that the client had given",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.header("bearer peer", "authorization", "Bearer **********")],
      check: (record) =>
        each(Object.entries(CREDENTIALS), ([label, { header, value }]) =>
          equal(`for "${label}" the header ${header}`, headerAt(record, `${label} peer`, header), [value]),
        ),
    }),
    rule({
      name: "runs-program",
      promise: "A tested MCP program gets its arguments, variables and folder and no key of the server's, and is ended",
      symptom: "A tested MCP program got a server key, had wrong arguments, variables or folder, or was not ended",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.replace("program", "0 keys", "3 keys"), edit.text("state", "runs\n")],
      check(record) {
        const result = { is_error: false, text: `a b\nhej\n${FOLDER}\n0 keys` };
        return all(replyFits(record, "program", { ok: true, tools: ["report"], tool_result: result }), () =>
          fileHas(record, "state", "ended\n"),
        );
      },
    }),
    rule({
      name: "reports-failure",
      promise:
        "A test of an MCP server that is silent, absent or locked gets 200 with `ok: false` and the kind of fault",
      symptom: "A test of a silent, absent or locked MCP server did not report `ok: false` with the kind of fault",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("silent", "error_kind", "unknown"), edit.field("locked", "ok", true)],
      check: (record) =>
        repliesFit(record, {
          silent: { ok: false, error_kind: "timeout" },
          "no program": { ok: false, error_kind: "connection" },
          locked: { ok: false, tools: null },
        }),
    }),
    rule({
      name: "refuses-invalid",
      promise: "A test of an MCP server with no address, two credentials or a timeout out of range gets 422",
      symptom: "An invalid request to test an MCP server did not get 422",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("two credentials", 200)],
      check(record) {
        const statuses = Object.fromEntries(Object.keys(invalidProbes("")).map((label) => [label, 422]));
        return refusalsAre(record, statuses, ["list", "weather"]);
      },
    }),
  ],
});
