import {
  all,
  each,
  edit,
  equal,
  type Finding,
  type Observed,
  proof,
  type Rule,
  rule,
  type Scenario,
  type Severity,
  type Stage,
} from "../../kit/index.ts";
import { httpStatusIs, isRefusedWith4xx } from "../checks.ts";
import { creation, get, message, post, shellIn, workspaceOf } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { realScenario } from "../real-scenario.ts";
import { creationField } from "../surface.ts";
import { newId } from "./ids.ts";

type Cases = Readonly<Record<string, object>>;

const tool = (name: string, type = "object"): object => ({ name, description: "A tool.", parameters: { type } });

/** Values that break what the field's description demands, by field. */
const BAD_VALUES: Readonly<Record<string, readonly unknown[]>> = {
  agent: [null, { kind: "NoSuchAgent" }],
  conversation_id: ["not-an-id"],
  worktree_options: [{ base: "ref" }, { base: "ref", ref: "--force" }, { branch_prefix: "-x" }, { other: 1 }],
  confirmation_policy: [{ kind: "NoSuchPolicy" }],
  security_analyzer: [{ kind: "NoSuchAnalyzer" }],
  max_iterations: [0],
  tags: [{ Upper: "x" }, { long: "x".repeat(257) }],
  client_tools: [[tool("twice"), tool("twice")], [tool("terminal")], [tool("no_object", "array")]],
  agent_launch_additions: [{ llm_profile_ref: "x" }, { system_message_suffix_append: "x".repeat(32769) }, { other: 1 }],
  prompt: ["x".repeat(2001)],
  user_id: [5],
  observability_metadata: [{ mixed: [1, "a"] }, { "": 1 }],
  observability_tags: [[""]],
  observability_span_name: ["a b", "x".repeat(129)],
  observability_parent_span_context: [5],
  conversation_runtime: ["docker", "other"],
  container: [{ memory: "much" }, { cpus: 0 }, { other: 1 }],
};
const BAD_FIELDS: Cases = Object.fromEntries(
  Object.entries(BAD_VALUES).flatMap(([field, values]) =>
    values.map((value, index) => [`bad ${field} ${index + 1}`, { [field]: value }]),
  ),
);

const HEADER = "X-OpenHands-Observability";
const BAD_HEADERS: Readonly<Record<string, Record<string, string>>> = {
  "bad span header": { [`${HEADER}-Span-Name`]: "a b" },
  "unreadable metadata header": { [`${HEADER}-Metadata`]: "{" },
  "bad metadata header": { [`${HEADER}-Metadata`]: '{"nested":{}}' },
};
const GOOD_HEADERS = {
  [`${HEADER}-Span-Name`]: "a.b",
  [`${HEADER}-Tags`]: "a, ,b",
  [`${HEADER}-Metadata`]: '{"a":1}',
  [`${HEADER}-Parent-Span-Context`]: "context",
};

/** Each value is at the edge of what its field takes. */
const GOOD_FIELDS = {
  max_iterations: 1,
  prompt: "x".repeat(2000),
  user_id: "a user",
  observability_metadata: { text: "a", list: [1, 2] },
  observability_tags: ["a"],
  observability_span_name: "x".repeat(128),
  observability_parent_span_context: "context",
  conversation_runtime: "local",
  container: { memory: "512m", cpus: 0.01, browser: false },
};

const FIRST_MESSAGE = { ...message("Hello"), run: true };
const UNIMPORTABLE = "tool that cannot be imported";
const MISTYPED_TAGS: Cases = { "mistyped tag": { tags: { count: 5 } }, "mistyped tags": { tags: ["a"] } };
const NO_WORKSPACE = "no workspace";
const UNKNOWN_TOOL = "unknown tool";
const WRONG_ROLE = "wrong role";

/** Sends each creation with an id and a workspace of its own, and then asks for that id. */
async function sendAll(stage: Stage, root: string): Promise<void> {
  const plain = JSON.parse(String((await creation(stage, {})).body));
  const send = async (label: string, fields: object, headers: Record<string, string> = {}): Promise<void> => {
    const id = newId(stage, label);
    const workspace = { working_dir: `${root}/${label}` };
    const request = post("/api/conversations", { ...plain, conversation_id: id, workspace, ...fields });
    await stage.request(label, { ...request, headers: { ...request.headers, ...headers } });
    await stage.request(`${label}:read`, get(`/api/conversations/${id}`));
  };
  const agent = { ...plain.agent, tools: [{ name: "no_such_tool" }] };

  for (const [label, fields] of Object.entries({ ...BAD_FIELDS, ...MISTYPED_TAGS })) await send(label, fields);
  for (const [label, headers] of Object.entries(BAD_HEADERS)) await send(label, {}, headers);
  await send(NO_WORKSPACE, { workspace: null });
  await send(UNIMPORTABLE, { agent, tool_module_qualnames: { no_such_tool: "no_such_module" } });
  await send("good fields", GOOD_FIELDS);
  await send("good headers", {}, GOOD_HEADERS);
  await shellIn(stage, root, "ls > ../$(basename $PWD)-folders");
  await send(UNKNOWN_TOOL, { agent, initial_message: FIRST_MESSAGE });
  await send(WRONG_ROLE, { initial_message: { ...FIRST_MESSAGE, role: "assistant" } });
}

function servesGoodRequest(record: Observed): Finding {
  const isServed = record.status("good headers").value === 201 && record.status("good headers:read").value === 200;
  return proof("a creation that was accepted, and can be read", isServed);
}

function refusesWith422(record: Observed, labels: readonly string[]): Finding {
  return all(
    each(labels, (label) => httpStatusIs(record, label, 422)),
    () => servesGoodRequest(record),
  );
}

/** For a creation that fails only once the server has stored the conversation. */
function failsCleanly(name: string, promise: string, symptom: string, severity: Severity, label: string): Rule {
  return rule({
    name,
    promise,
    symptom,
    severity,
    status: "proposed",
    goodCase: [edit.status(label, 422), edit.status(`${label}:read`, 404)],
    wrongCases: [edit.status(label, 500), edit.status(`${label}:read`, 200)],
    check: (record) =>
      all(httpStatusIs(record, `${label}:read`, 404), isRefusedWith4xx(record, label), () => servesGoodRequest(record)),
  });
}

const REFUSED = [...Object.keys(BAD_FIELDS), ...Object.keys(BAD_HEADERS), UNIMPORTABLE];

export const refusedCreation: Scenario = realScenario({
  id: "CREATE-REFUSED-001",
  title: "A creation with a bad field is refused, and leaves nothing",
  scope: "Bad and barely good values. What a tracing service or a container would get from a good value is not seen.",

  async drive(stage) {
    const root = workspaceOf(stage, "root");
    await sendAll(stage, root);
    await stage.file("folders", `${root}-folders`);
  },

  rules: [
    noServerError(...Object.keys(MISTYPED_TAGS), NO_WORKSPACE, UNKNOWN_TOOL, WRONG_ROLE),
    rule({
      name: "refuses-bad-values",
      promise: "A creation gets 422 if a field or a tracing header has a value that its description rules out",
      symptom: "A creation with an invalid field or tracing header did not get 422",
      severity: "low",
      basis: "docs",
      judges: Object.keys(GOOD_FIELDS).map(creationField),
      wrongCases: [edit.status("bad conversation_runtime 1", 201), edit.status("bad client_tools 2", 500)],
      check: (record) => refusesWith422(record, [...Object.keys(BAD_FIELDS), ...Object.keys(BAD_HEADERS)]),
    }),
    rule({
      name: "takes-good-values",
      promise:
        "A creation with a user id, tracing fields or headers, the local runtime and container options is accepted",
      symptom: "A creation with a valid user id, tracing fields, runtime or container options was refused",
      severity: "medium",
      basis: "docs",
      judges: Object.keys(GOOD_FIELDS).map(creationField),
      wrongCases: [edit.status("good fields", 422)],
      check: (record) => each(["good fields", "good headers"], (label) => httpStatusIs(record, label, 201)),
    }),
    rule({
      name: "refuses-missing-module",
      promise: "A creation gets 422 if the agent has a tool whose module the server cannot import",
      symptom: "A creation with a tool whose module cannot be imported did not get 422",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status(UNIMPORTABLE, 201)],
      check: (record) => refusesWith422(record, [UNIMPORTABLE]),
    }),
    rule({
      name: "leaves-nothing",
      promise: "A creation that is refused leaves no conversation and no workspace",
      symptom: "A refused creation left a conversation or a workspace behind",
      severity: "medium",
      wrongCases: [
        edit.status("bad tags 1:read", 200),
        edit.replace("folders", "good fields", "bad tags 1\ngood fields"),
      ],
      check(record) {
        const refused = REFUSED.filter((label) => record.reply(label).status >= 400);
        const { value, at } = record.found("folders");
        const folders = (value ?? "").split("\n");
        return all(
          each(refused, (label) => httpStatusIs(record, `${label}:read`, 404)),
          equal("the workspaces left", { value: refused.filter((label) => folders.includes(label)), at }, []),
          servesGoodRequest(record),
          proof("the workspace of a creation that was accepted", folders.includes("good headers")),
        );
      },
    }),
    rule({
      name: "refuses-mistyped-tags",
      promise: "A creation gets 422 if its tags are a list, or a tag's value is a number",
      symptom: "A creation whose tags were a list, or had a number as a value, did not get 422",
      severity: "low",
      status: "proposed",
      goodCase: Object.keys(MISTYPED_TAGS).map((label) => edit.status(label, 422)),
      wrongCases: [edit.status("mistyped tag", 500)],
      check: (record) => refusesWith422(record, Object.keys(MISTYPED_TAGS)),
    }),
    rule({
      name: "refuses-no-workspace",
      promise: "A creation gets 422 if its workspace is null",
      symptom: "A creation whose workspace was null did not get 422",
      severity: "low",
      status: "proposed",
      wrongCases: [{ release: "1.57.0" }],
      check: (record) => refusesWith422(record, [NO_WORKSPACE]),
    }),
    failsCleanly(
      "refuses-unknown-tool",
      "A creation with a first message and a tool that the server does not have gets 4xx, and leaves no conversation",
      "A creation with a first message and an unknown tool left a conversation behind, or did not get 4xx",
      "medium",
      UNKNOWN_TOOL,
    ),
    failsCleanly(
      "refuses-wrong-role",
      "A creation whose first message is not from the user gets 4xx, and leaves no conversation",
      "A creation whose first message was not the user's left a conversation behind, or did not get 4xx",
      "medium",
      WRONG_ROLE,
    ),
  ],
});
