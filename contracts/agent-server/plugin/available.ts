import { all, edit, equal, type HttpRequest, proof, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { wasServed } from "../checks.ts";
import { post, shellIn, workspaceOf } from "../client.ts";
import { writeFiles } from "../files.ts";
import { routeScenario } from "../real-scenario.ts";
import { Anything } from "../schemas.ts";
import { FOLDER, fits, mark, repliesFit, replyFits } from "./checks.ts";
import { type Files, pluginContents, pluginFiles, skillFiles, under } from "./sources.ts";
import { listed, listedNames } from "./store.ts";

const PROJECT = {
  "AGENTS.md": mark("agents"),
  ".openhands/skills/a-keyword.md": `---\ntriggers: [one, two]\n---\n${mark("keyword")}`,
  ".openhands/skills/a-garbled.md": "---\nname: [\n---\n",
  ...under(".agents/skills/a-both", skillFiles("a-both", "project")),
  ...under(".openhands/skills/a-both", skillFiles("a-both", "legacy")),
  ...under(".agents/plugins/first", pluginFiles("a-plugin", "first")),
  ...under(".openhands/plugins/second", pluginFiles("a-plugin", "second")),
  ".agents/plugins/first/.git/config": "",
  ".agents/plugins/broken/.plugin/plugin.json": "{",
};
const FIRST_ORG = {
  ...under("skills/a-both", skillFiles("a-both", "org")),
  ...under("skills/a-org", skillFiles("a-org", "first")),
  "skills/a-twice.md": mark("skills"),
  "microagents/a-twice.md": mark("microagents"),
  "microagents/a-old.md": mark("old"),
};
const SECOND_ORG = under("skills/a-org", skillFiles("a-org", "second"));
const URLS = [
  { name: "WORKER_1", url: "http://worker.invalid", port: 8011 },
  { name: "EDITOR", url: "http://editor.invalid", port: 8012 },
];
const NO_SKILLS = { skills: [], sources: { sandbox: 0, org: 0, project: 0 } };

/** The public skills would come from GitHub, and the user's are shared with other scenarios. */
function skills(body: object): HttpRequest {
  return post("/api/skills", { load_public: false, load_user: false, ...body });
}

function organization(url: string, name = "made-up"): object {
  return { repository: "made-up/skills", provider: "gitlab", org_repo_url: url, org_name: name };
}

async function origin(stage: Stage, label: string, files: Files): Promise<string> {
  return (await stage.peer(label, { kind: "git", commits: [{ files }] })).url;
}

export const availableSkills: Scenario = routeScenario({
  id: "PLUGIN-AVAILABLE-001",
  title: "The server lists the skills and plugins of a project, an organization and a sandbox",
  scope: "Precedence, broken files, and a repository that is down. The public and the user's skills are switched off.",

  async drive(stage) {
    const project = workspaceOf(stage, "project");
    await writeFiles(stage, project, PROJECT);
    const down = await stage.peer("down", { kind: "receiver", otherwise: { status: 503 } });
    const second = await origin(stage, "second", SECOND_ORG);
    const urls = [await origin(stage, "first", FIRST_ORG), down.url, second];
    const sources = { project_dir: project, org_configs: urls.map((url) => organization(url)) };
    await stage.json("all", skills({ ...sources, sandbox_config: { exposed_urls: URLS } }), 200, Anything);
    const off = { load_org: false, load_project: false, sandbox_config: { exposed_urls: URLS.slice(1) } };
    await stage.request("switched off", skills({ ...sources, ...off }));
    await stage.request("subgroup", skills({ org_configs: [organization(second, "group/subgroup")] }));

    await stage.request("plugins", post("/api/plugins", { load_user: false, project_dir: project }));
    await stage.request(
      "no plugins",
      post("/api/plugins", { load_user: false, load_project: false, project_dir: project }),
    );

    await shellIn(stage, project, "printf 'caf\\351' > AGENTS.md");
    await stage.request("latin-1", skills({ project_dir: project }));
  },

  rules: [
    rule({
      name: "merges",
      promise:
        "POST /api/skills gives each valid skill once: a project's before an organization's, a later repository's first",
      symptom: "POST /api/skills lacked or repeated a skill, or gave the wrong one of two with the same name",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("all", "a-both project", "a-both org"), edit.field("all", "sources.org", 5)],
      check(record) {
        const standard = { type: "agentskills", is_agentskills_format: true, disable_model_invocation: false };
        const source = `${FOLDER}/.agents/skills/a-both/SKILL.md`;
        return all(
          fits("the skills", listed(record, "all", "a"), [
            { name: "a-both", ...standard, content: mark("a-both project"), description: "Edition project", source },
            { name: "a-keyword", type: "knowledge", content: mark("keyword"), triggers: ["one", "two"] },
            { name: "a-old", type: "repo", content: mark("old") },
            { name: "a-org", ...standard, content: mark("a-org second"), triggers: ["use-a-org"] },
            { name: "a-twice", content: mark("skills") },
            { name: "agents", type: "repo", content: mark("agents"), triggers: [], is_agentskills_format: false },
          ]),
          replyFits(record, "all", {
            sources: { sandbox: 1, registered_marketplaces: 0, sdk_base: 0, org: 4, project: 3 },
          }),
        );
      },
    }),
    rule({
      name: "work-hosts",
      promise:
        "The skill work_hosts names the address and port of each of the sandbox's workers, and of no other service",
      symptom: "The skill work_hosts did not name exactly the addresses and ports of the sandbox's workers",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("all", "worker.invalid", "editor.invalid")],
      check(record) {
        const { value, at } = listed(record, "all", "work_hosts");
        const named = JSON.stringify(value).match(/\w+\.invalid|\b801\d\b/g);
        return equal("the hosts and ports", { value: named, at }, ["worker.invalid", "8011"]);
      },
    }),
    rule({
      name: "switches-off",
      promise: "POST /api/skills and POST /api/plugins give nothing from a source that the client has switched off",
      symptom: "Skills or plugins were listed from a source that the client had switched off",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.field("switched off", "sources.project", 3),
        edit.field("no plugins", "plugins", [{ name: "a-plugin" }]),
      ],
      check: (record) =>
        all(repliesFit(record, { "switched off": NO_SKILLS, "no plugins": { plugins: [] } }), () =>
          proof("skills of the sources that are on", wasServed(record, "all", "a-org", "a-keyword")),
        ),
    }),
    rule({
      name: "project-plugins",
      promise:
        "POST /api/plugins gives each valid plugin of a project once, with its skills and its files but for git's",
      symptom: "POST /api/plugins did not give each of a project's plugins once, with its skills and files",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("plugins", "plugins.0.files.0", ".git/config")],
      check(record) {
        const plugin = { name: "a-plugin", version: "2.5.0", description: "Edition first" };
        const contents = { path: `${FOLDER}/.agents/plugins/first`, ...pluginContents("a-plugin", "first") };
        return replyFits(record, "plugins", { plugins: [{ ...plugin, ...contents }] });
      },
    }),
    rule({
      name: "subgroup",
      promise: "POST /api/skills gives the skills of an organization whose name has a slash",
      symptom: "The skills of an organization with a slash in its name were missing from POST /api/skills",
      severity: "medium",
      status: "proposed",
      goodCase: edit.field("subgroup", "skills", [{ name: "a-org" }]),
      check: (record) => equal("the skills", listedNames(record, "subgroup", "a-"), ["a-org"]),
    }),
    rule({
      name: "bears-any-bytes",
      promise: "A project's other skills are listed even if its AGENTS.md is not UTF-8",
      symptom: "A project's skills were missing from the list when its AGENTS.md was not UTF-8",
      severity: "medium",
      status: "proposed",
      goodCase: edit.field("latin-1", "skills", [{ name: "a-both" }, { name: "a-keyword" }]),
      check: (record) => equal("the skills", listedNames(record, "latin-1", "a-"), ["a-both", "a-keyword"]),
    }),
  ],
});
