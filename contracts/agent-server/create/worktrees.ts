import {
  all,
  each,
  edit,
  equal,
  type Finding,
  type HttpRequest,
  type Observed,
  proof,
  rule,
  type Scenario,
  type Stage,
  shape,
} from "../../kit/index.ts";
import { fileHas, httpStatusIs, isRefusedWith4xx } from "../checks.ts";
import { creation, get, remove, shellIn, workspaceOf } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { realScenario } from "../real-scenario.ts";
import { creationField } from "../surface.ts";
import { newId } from "./ids.ts";
import { sent, shows } from "./shown.ts";

/** Each commit's message is also the content of its file `sub/name`. */
const REPOSITORIES = [
  'commit() { mkdir -p sub && echo "$1" > sub/name && git add . && git -c user.name=a -c user.email=a@b commit -qm "$1"; }',
  'begin() { git init -q -b "$2" "$1" && cd "$1" && commit "$2"; }',
  'branch() { git checkout -qb "$1" && commit "$1"; }',
  "(begin with-main master && git tag v1 && branch main && branch feature && echo unsaved > sub/name)",
  "(begin with-master master && branch feature)",
  "(begin with-neither trunk)",
  "(begin origin trunk)",
  "for copy in clone other-clone orphan; do git clone -q origin $copy; done",
  "(cd origin && commit fetched && branch later && git checkout -q trunk)",
  "git -C orphan remote set-url origin ../gone",
  "git init -q no-commit",
].join(" && ");

interface Case {
  readonly folder: string;
  readonly options?: { readonly base?: string; readonly ref?: string; readonly branch_prefix?: string };
  /** The commit from which the worktree begins. */
  readonly commit: string;
}
type Cases = Readonly<Record<string, Case>>;

const BY_DEFAULT: Cases = {
  main: { folder: "with-main", commit: "main" },
  master: { folder: "with-master/sub", commit: "master" },
  neither: { folder: "with-neither", commit: "trunk" },
  fetched: { folder: "clone", commit: "fetched" },
  offline: { folder: "orphan", commit: "trunk" },
};
const WITH_OPTIONS: Cases = {
  head: { folder: "with-main", options: { base: "head", branch_prefix: "" }, commit: "feature" },
  tag: { folder: "with-main", options: { base: "ref", ref: "v1", branch_prefix: "team/x-" }, commit: "master" },
  remote: { folder: "other-clone", options: { base: "ref", ref: "origin/later" }, commit: "later" },
};
const CASES = { ...BY_DEFAULT, ...WITH_OPTIONS };

const Placed = shape("conversation with a workspace", { id: "string", workspace: { working_dir: "string" } });
const Guided = shape("conversation with a suffix", { agent: { agent_context: { system_message_suffix: "string" } } });

async function request(stage: Stage, name: string, folder: string, more: object): Promise<HttpRequest> {
  const workspace = { working_dir: `${workspaceOf(stage, "root")}/${folder}` };
  return creation(stage, {
    name,
    settings: { workspace, conversation_id: newId(stage, name), worktree: true, ...more },
  });
}

/** The worktree has the files of its commit, a branch with the conversation's id, and the workspace's place. */
function beginsRight(record: Observed, cases: Cases): Finding {
  return each(Object.entries(cases), ([name, { folder, options, commit }]) => {
    const branch = `${options?.branch_prefix ?? "openhands/"}${record.body(name, Placed).value.id}`;
    const place = folder.endsWith("/sub") ? "sub/" : "";
    return fileHas(record, `${name}.seen`, `${commit}\n${branch}\n${place}\n`);
  });
}

export const worktrees: Scenario = realScenario({
  id: "CREATE-WORKTREE-001",
  title: "A conversation with `worktree` gets a git worktree of its own, from the right commit",
  scope: "Repositories with and without an origin, which is a folder beside them. No run is started.",

  async drive(stage) {
    const root = workspaceOf(stage, "root");
    await shellIn(stage, root, REPOSITORIES);
    const folders: Record<string, string> = {};
    for (const [name, { folder, options }] of Object.entries(CASES)) {
      const created = await stage.json(
        name,
        await request(stage, name, folder, { worktree_options: options }),
        201,
        Placed,
      );
      folders[name] = created.value.workspace.working_dir;
    }
    await stage.request("off", await request(stage, "off", "with-main", { worktree: false }));
    await stage.request("no repository", await request(stage, "no repository", "plain", {}));
    await stage.request("no commit", await request(stage, "no commit", "no-commit", {}));
    const unknownRef = { worktree_options: { base: "ref", ref: "no-such-ref" } };
    await stage.request("unknown ref", await request(stage, "unknown ref", "with-main", unknownRef));
    await stage.request("unknown ref:read", get(`/api/conversations/${newId(stage, "unknown ref")}`));

    const look =
      'cat "$(git rev-parse --show-toplevel)/sub/name"; git branch --show-current; git rev-parse --show-prefix';
    const looks = Object.entries({ ...folders, source: "with-main" }).map(
      ([name, folder]) => `(cd '${folder}' && { ${look}; }) > ${name}.seen`,
    );
    await shellIn(stage, root, looks.join("; "));
    for (const name of [...Object.keys(CASES), "source"]) await stage.file(`${name}.seen`, `${root}/${name}.seen`);
    // Worktrees are kept outside the scenario's folder, and go with their conversations.
    for (const name of Object.keys(CASES))
      await stage.request("delete", remove(`/api/conversations/${newId(stage, name)}`));
  },

  rules: [
    noServerError("no commit", "unknown ref"),
    rule({
      name: "from-default-branch",
      promise: "A worktree begins at the latest commit of origin's default branch, or else of `main`, `master` or HEAD",
      symptom: "A conversation's worktree did not begin at the latest commit of the default branch",
      severity: "medium",
      basis: "docs",
      judges: [creationField("worktree")],
      wrongCases: [edit.replace("fetched.seen", "fetched", "trunk"), edit.replace("master.seen", "sub/", "")],
      check: (record) => beginsRight(record, BY_DEFAULT),
    }),
    rule({
      name: "follows-options",
      promise: "A worktree begins at the HEAD or the ref that its options name, on a branch with their prefix",
      symptom: "A conversation's worktree ignored the ref or the branch prefix in its options",
      severity: "medium",
      basis: "docs",
      judges: [creationField("worktree_options")],
      wrongCases: [edit.replace("head.seen", "feature", "main"), edit.replace("tag.seen", "team/x-", "openhands/")],
      check: (record) => beginsRight(record, WITH_OPTIONS),
    }),
    rule({
      name: "leaves-source-alone",
      promise: "The repository from which worktrees are made keeps its branch and its uncommitted changes",
      symptom: "Making a worktree changed the source repository's branch or its uncommitted changes",
      severity: "high",
      wrongCases: [edit.replace("source.seen", "unsaved", "feature")],
      check: (record) =>
        all(
          fileHas(record, "source.seen", "unsaved\nfeature\n\n"),
          proof("a worktree of that repository", Boolean(record.found("main.seen").value)),
        ),
    }),
    rule({
      name: "tells-agent",
      promise: "The agent of a conversation with a worktree is told the worktree's folder and its branch",
      symptom: "An agent was not told the folder or the branch of its worktree",
      severity: "medium",
      wrongCases: [edit.field("main", "agent.agent_context.system_message_suffix", "")],
      check(record) {
        const { id, workspace } = record.body("main", Placed).value;
        const { value, at } = record.body("main", Guided);
        const facts = [workspace.working_dir, `openhands/${id}`];
        const told = facts.filter((fact) => value.agent.agent_context.system_message_suffix.includes(fact));
        return equal("in the agent's prompt", { value: told, at }, facts);
      },
    }),
    rule({
      name: "only-if-asked-and-possible",
      promise:
        "Without `worktree`, or outside a git repository, a conversation works in the folder that its creation names",
      symptom: "A conversation that should have had no worktree did not work in the folder that its creation named",
      severity: "medium",
      basis: "docs",
      judges: [creationField("worktree")],
      wrongCases: [edit.field("off", "workspace.working_dir", "/elsewhere"), edit.status("no repository", 500)],
      check: (record) =>
        each(["off", "no repository"], (label) =>
          shows(record, label, { "workspace.working_dir": sent(record, label, "workspace.working_dir") }),
        ),
    }),
    rule({
      name: "repository-without-commit",
      promise:
        "A creation with `worktree` in a repository with no commit, such as the server makes itself, is accepted or gets 4xx",
      symptom: "A creation with `worktree` in a repository with no commit was neither accepted nor refused with 4xx",
      severity: "medium",
      status: "proposed",
      goodCase: edit.status("no commit", 201),
      wrongCases: [edit.status("no commit", 500)],
      check: (record) => httpStatusIs(record, "no commit", 201, 400, 409, 422),
    }),
    rule({
      name: "refuses-unknown-ref",
      promise:
        "A creation whose worktree is to begin at a ref that does not exist gets 4xx, and leaves no conversation",
      symptom: "A creation with a worktree at an unknown ref did not get 4xx, or left a conversation behind",
      severity: "low",
      status: "proposed",
      goodCase: edit.status("unknown ref", 422),
      wrongCases: [edit.status("unknown ref", 500), edit.status("unknown ref:read", 200)],
      check: (record) =>
        all(
          isRefusedWith4xx(record, "unknown ref"),
          httpStatusIs(record, "unknown ref:read", 404),
          proof("a worktree from a ref that exists", record.status("tag").value === 201),
        ),
    }),
  ],
});
