import { all, each, edit, equal, type Observed, rule, type Scenario, type Seen, shape } from "../../kit/index.ts";
import { post, shellIn, workspaceOf } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { writeFiles } from "../files.ts";
import { routeScenario } from "../real-scenario.ts";
import { AnyObject, hasFields, same } from "./reading.ts";

const ROUTE = "/api/sub-agents";
const PROJECT_ONLY = { load_user: false, load_builtin: false };
const Listed = shape("sub-agents", { agents: [{ name: "string", level: "string", is_builtin: "boolean" }] });
const Details = shape("sub-agents", { agents: [AnyObject] });
const Sources = shape("sub-agents", { agents: [{ source: "string" }] });

const FULL_FILE = `---
name: größe 東京
description: Reviews. <example>A diff</example>
model: fast
color: teal
tools: [terminal, file_editor]
skills: style, tests
permission_mode: Always_Confirm
max_iteration_per_run: "7"
max_budget_per_run: 1.5
profile_store_dir: profiles
condenser: none
mcp_servers: {notes: {command: notes-server}}
hooks: {stop: [{hooks: [{command: "true"}]}]}
owner: Åsa
---

Read it twice.
`;
const FULL = {
  name: "größe 東京",
  description: "Reviews. <example>A diff</example>",
  when_to_use_examples: ["A diff"],
  model: "fast",
  color: "teal",
  tools: ["terminal", "file_editor"],
  skills: ["style", "tests"],
  permission_mode: "always_confirm",
  max_iteration_per_run: 7,
  max_budget_per_run: 1.5,
  profile_store_dir: "profiles",
  condenser: { kind: "NoOpCondenser" },
  metadata: { owner: "Åsa" },
  system_prompt: "Read it twice.",
};
const BARE = {
  name: "-b bare",
  description: "",
  when_to_use_examples: [],
  model: "inherit",
  color: null,
  tools: [],
  skills: [],
  permission_mode: null,
  max_iteration_per_run: null,
  max_budget_per_run: null,
  profile_store_dir: null,
  condenser: null,
  mcp_config: null,
  hooks: null,
  metadata: {},
  system_prompt: "Only a prompt.",
};
const Servers = shape("MCP servers", { notes: { command: "string" } });
const Hooks = shape("hooks", { stop: [{ hooks: [{ command: "string" }] }] });

const FILES = {
  "project/.agents/agents/-b bare.md": "Only a prompt.",
  "project/.agents/agents/a-full.md": FULL_FILE,
  "project/.agents/agents/README.md": "No agent.",
  "project/.agents/agents/notes.txt": "No agent.",
  "project/.agents/agents/deeper/nested.md": "No agent.",
  "project/.agents/agents/not-yaml.md": "---\nname: [\n---\n",
  "project/.agents/agents/bad-mode.md": "---\npermission_mode: sometimes\n---\n",
  "project/.agents/agents/bad-limit.md": "---\nmax_iteration_per_run: 0\n---\n",
  "project/.openhands/agents/-b bare.md": "Hidden by the file of the same name.",
  "project/.openhands/agents/older.MD": "From the older folder.",
  "blank/.agents/agents/blank.md": "---\ndescription:\nmodel:\n---\nA prompt.",
  "bytes/.agents/agents/good.md": "A prompt.",
  "bytes/.agents/agents/icon.md": "---\nicon: !!binary /w==\n---\nA prompt.",
};

/** Each as its level and name. Other scenarios may add agents of the user, and a release may add built-in ones. */
function rankedIn(record: Observed, label: string): Seen<string[]> {
  const { value, at } = record.body(label, Listed);
  const known = value.agents.filter(({ name }) => /^(listed-|code-explorer$|general-purpose$)/.test(name));
  const shown = known.map(
    ({ level, name, is_builtin }) => `${level} ${name.replace(/-[0-9a-f]{16}$/, "")} ${is_builtin}`,
  );
  return { value: shown, at };
}

function agentIn(record: Observed, label: string, index: number): Seen<Readonly<Record<string, unknown>>> {
  const { value, at } = record.body(label, Details);
  return { value: value.agents[index] ?? {}, at };
}

const PROJECT = ["project code-explorer false", "project listed-both false"];
const RANKS = {
  "all levels": [...PROJECT, "user listed-own false", "builtin general-purpose true"],
  "no user": [...PROJECT, "builtin general-purpose true"],
  "no built-in": [...PROJECT, "user listed-own false"],
  "no project": [
    "user listed-both false",
    "user listed-own false",
    "builtin code-explorer true",
    "builtin general-purpose true",
  ],
  "missing folder": [],
};

export const listing: Scenario = routeScenario({
  id: "AGENT-LIST-001",
  title: "The list of sub-agents shows the files of the project and the user, and the built-in agents",
  scope: "Good and broken agent files. Of the built-in agents, only two names are checked.",

  async drive(stage) {
    const folder = workspaceOf(stage, "agents");
    const both = `listed-both-${stage.nonce("agent")}.md`;
    const own = `listed-own-${stage.nonce("agent")}.md`;
    const ranks = { [`ranks/.agents/agents/${both}`]: "Mine.", "ranks/.agents/agents/code-explorer.md": "Mine." };
    await writeFiles(stage, folder, { ...FILES, ...ranks });
    await stage.json("project", post(ROUTE, { project_dir: `${folder}/project`, ...PROJECT_ONLY }), 200, Listed);
    for (const name of ["blank", "bytes"]) {
      await stage.request(name, post(ROUTE, { project_dir: `${folder}/${name}`, ...PROJECT_ONLY }));
    }
    await stage.request("missing folder", post(ROUTE, { project_dir: `${folder}/missing`, ...PROJECT_ONLY }));

    const project = { project_dir: `${folder}/ranks` };
    await shellIn(stage, folder, `mkdir -p ~/.agents/agents && cd ~/.agents/agents && touch ${both} ${own}`);
    await stage.request("all levels", post(ROUTE, project));
    await stage.request("no user", post(ROUTE, { ...project, load_user: false }));
    await stage.request("no built-in", post(ROUTE, { ...project, load_builtin: false }));
    await stage.request("no project", post(ROUTE, { ...project, load_project: false }));
    await shellIn(stage, folder, `cd ~/.agents/agents && rm ${both} ${own}`);
  },

  rules: [
    rule({
      name: "which-files",
      promise: "The list of sub-agents has one entry for each valid agent file of the project, and for no other file",
      symptom: "The list of sub-agents lacked a valid agent file, or had an entry for another file",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.remove("project", "agents.2"), edit.replace("project", "/.agents/", "/.openhands/")],
      check(record) {
        const { value, at } = record.body("project", Sources);
        const files = value.agents.map(({ source }) => source.split("/project/").at(-1));
        const expected = [".agents/agents/-b bare.md", ".agents/agents/a-full.md", ".openhands/agents/older.MD"];
        return same("the files", { value: files, at }, expected);
      },
    }),
    rule({
      name: "every-field",
      promise: "A listed sub-agent has each setting of its file, and the default for each setting that the file lacks",
      symptom: "A listed sub-agent had a setting that was neither its file's nor the default",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.field("project", "agents.1.max_budget_per_run", null),
        edit.field("project", "agents.1.hooks", null),
        edit.field("project", "agents.0.model", ""),
      ],
      check(record) {
        const full = agentIn(record, "project", 1);
        const { value, at } = full;
        return all(
          hasFields("the agent with no settings", agentIn(record, "project", 0), BARE),
          hasFields("the agent with all settings", full, FULL),
          () => {
            const server = record.parse(JSON.stringify(value.mcp_config), Servers, at).value.notes.command;
            const hook = record.parse(JSON.stringify(value.hooks), Hooks, at).value.stop[0]?.hooks[0]?.command;
            return equal("the commands of its server and hook", { value: [server, hook], at }, [
              "notes-server",
              "true",
            ]);
          },
          same("the older name mcp_servers", { value: value.mcp_servers, at }, value.mcp_config),
        );
      },
    }),
    rule({
      name: "precedence",
      promise:
        "Among the levels that a client asks for, a project's sub-agent hides a user's or a built-in one of its name",
      symptom: "The list of sub-agents gave the wrong one of a project's, a user's and a built-in sub-agent",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("all levels", "agents.0.level", "builtin"), edit.remove("no user", "agents.1")],
      check: (record) =>
        each(Object.entries(RANKS), ([label, expected]) => same(`for "${label}"`, rankedIn(record, label), expected)),
    }),
    rule({
      name: "blank-settings",
      promise: "A setting that an agent file leaves blank has its default",
      symptom: "A setting that an agent file left blank did not get its default in the list of sub-agents",
      severity: "low",
      status: "proposed",
      goodCase: [edit.field("blank", "agents.0.description", ""), edit.field("blank", "agents.0.model", "inherit")],
      wrongCases: [edit.field("blank", "agents.0.model", "None")],
      check: (record) => hasFields("the agent", agentIn(record, "blank", 0), { description: "", model: "inherit" }),
    }),
    rule({
      name: "odd-file-harms-no-other",
      promise: "An agent file with a binary value in its settings does not keep the other sub-agents from being listed",
      symptom: "One agent file with a binary value kept the other sub-agents from being listed",
      severity: "medium",
      status: "proposed",
      goodCase: [edit.status("bytes", 200), edit.text("bytes", '{"agents":[{"name":"good"}]}')],
      wrongCases: [edit.status("bytes", 500)],
      check: (record) => hasFields("the first agent", agentIn(record, "bytes", 0), { name: "good" }),
    }),
    noServerError("bytes"),
  ],
});
