import { all, edit, equal, type Observed, type Rule, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { fileHas, httpStatusIs } from "../checks.ts";
import { Chat, workspaceOf } from "../client.ts";
import { writeFiles } from "../files.ts";
import { realScenario } from "../real-scenario.ts";
import { FOLDER, fits, marksOf, modelGets, PEER, refusalsAre, repliesFit, replyFits } from "./checks.ts";
import { commitOf, readRefs, under } from "./sources.ts";
import { INSTALLING, type Kind, listed, listedNames, manifestOf, PLUGIN, SKILL, Store } from "./store.ts";
import { say } from "./turns.ts";

const PREFIX = "life-";
const REMOTE = "life-remote";
const LOCAL = "life-local";
const PATH = `parts/${REMOTE}`;
const ABSENT = ["read absent", "enable absent", "refresh absent", "uninstall absent"];

async function install(stage: Stage, kind: Kind): Promise<void> {
  const store = new Store(stage, kind);
  const commits = [
    { files: under(PATH, kind.files(REMOTE, "one")), tag: "v1" },
    { files: under(PATH, kind.files(REMOTE, "two")) },
    { files: under(PATH, kind.files(REMOTE, "beta")), branch: "beta" },
  ];
  const { url } = await stage.peer("origin", { kind: "git", commits });
  await readRefs(stage, url);
  const remote = { source: `${url}/parts.git`, repo_path: PATH };
  const local = `${workspaceOf(stage, "source")}/with space é/${LOCAL}`;
  await writeFiles(stage, local, kind.files(LOCAL, "local"));

  const copy = await store.install("install tag", { ...remote, ref: "v1" });
  await store.install("install folder", { source: local });
  await store.tryInstall("install again", remote);
  await store.readManifest("copy of tag", copy);
  await store.read("read", REMOTE);
  await store.enable("disable", LOCAL, false);
  await store.list("list");
  await store.listAvailable("available");

  const chat = await Chat.start(stage, { agent: { agent_context: { load_user_skills: true } } });
  await say(stage, chat, "untriggered", `misuse-${REMOTE}s`);
  await say(stage, chat, "triggered", `USE-${REMOTE}, use-${LOCAL}.`);

  await store.enable("enable", LOCAL, true);
  await store.enable("disable remote", REMOTE, false);
  await store.refresh("refresh", REMOTE);
  await store.readManifest("refreshed copy", copy);
  await store.listAvailable("available later");
  await store.tryInstall("force", { ...remote, ref: "beta", force: true });
  await store.readManifest("forced copy", copy);

  await store.uninstall("uninstall", REMOTE);
  await store.readManifest("uninstalled copy", copy);
  await store.list("list later");
  await store.read("read absent", REMOTE);
  await store.enable("enable absent", REMOTE, true);
  await store.refresh("refresh absent", REMOTE);
  await store.uninstall("uninstall absent", REMOTE);
  await store.uninstall("invalid name", "Not_a.name");
  await store.uninstallAll([LOCAL]);
}

function rulesFor(kind: Kind): Rule[] {
  const { noun } = kind;
  const described = (name: string, edition: string): object => ({
    name,
    description: `Edition ${edition}`,
    enabled: true,
    ...kind.details(name, edition),
  });
  const local = { ...described(LOCAL, "local"), source: `${FOLDER}/with space é/${LOCAL}`, resolved_ref: null };
  const remote = (record: Observed, edition: string, ref: string): object => ({
    ...described(REMOTE, edition),
    source: `${PEER}/parts.git`,
    resolved_ref: commitOf(record, ref),
    repo_path: PATH,
  });

  return [
    rule({
      name: "installs",
      promise: `A ${noun} is installed from the folder, or from the tag and the sub-path, that the client names`,
      symptom: `A ${noun} was not installed from the folder, the tag or the sub-path that the client named`,
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("copy of tag", "one", "two"), edit.field("install tag", "resolved_ref", "v1")],
      check: (record) =>
        all(repliesFit(record, { "install tag": remote(record, "one", "v1"), "install folder": local }), () =>
          fileHas(record, "copy of tag", manifestOf(kind, REMOTE, "one")),
        ),
    }),
    rule({
      name: "lists",
      promise: `A read and a list of the installed ${noun}s give each one's source, commit and state`,
      symptom: `A read or a list of the installed ${noun}s gave the wrong source, commit or state`,
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("read", "repo_path", null), edit.replace("list", '"enabled":false', '"enabled":true')],
      check: (record) =>
        all(
          replyFits(record, "read", remote(record, "one", "v1")),
          fits("the list", listed(record, "list", PREFIX), [{ ...local, enabled: false }, remote(record, "one", "v1")]),
        ),
    }),
    rule({
      name: "enables",
      promise: `An installed ${noun} is available only while it is enabled`,
      symptom: `A disabled ${noun} was available, or an enabled one was not`,
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("available later", LOCAL, REMOTE), edit.field("disable", "enabled", true)],
      check: (record) =>
        all(
          repliesFit(record, { disable: { name: LOCAL, enabled: false }, enable: { name: LOCAL, enabled: true } }),
          equal(`the available ${noun}s`, listedNames(record, "available", PREFIX), [REMOTE]),
          equal(`later the available ${noun}s`, listedNames(record, "available later", PREFIX), [LOCAL]),
        ),
    }),
    rule({
      name: "reaches-model",
      promise: `The text of an installed ${noun} reaches the model only if it is enabled and a message has its trigger word`,
      symptom: `A ${noun}'s text reached the model while disabled or untriggered, or did not when triggered`,
      severity: "high",
      basis: "docs",
      wrongCases: [modelGets("triggered", `${REMOTE} one`, `${LOCAL} local`)],
      check: (record) =>
        all(
          equal("with no trigger the texts of", marksOf(record, "untriggered"), []),
          equal("with both triggers the texts of", marksOf(record, "triggered"), [`${REMOTE} one`]),
        ),
    }),
    rule({
      name: "refreshes",
      promise: `A refresh gives a ${noun} the newest commit of its source, and leaves a disabled one disabled`,
      symptom: `A refresh did not give a ${noun} its source's newest commit, or enabled a disabled one`,
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("refresh", `${noun}.enabled`, true), edit.replace("refreshed copy", "two", "one")],
      check: (record) =>
        all(replyFits(record, "refresh", { [noun]: { ...remote(record, "two", "main"), enabled: false } }), () =>
          fileHas(record, "refreshed copy", manifestOf(kind, REMOTE, "two")),
        ),
    }),
    rule({
      name: "needs-force",
      promise: `An install over an installed ${noun} gets 409, and replaces it only with \`force\``,
      symptom: `An install over an installed ${noun} did not get 409, or did not replace it when forced`,
      severity: "high",
      basis: "docs",
      wrongCases: [edit.status("install again", 200), edit.replace("forced copy", "beta", "two")],
      check: (record) =>
        all(
          httpStatusIs(record, "install again", 409),
          replyFits(record, "force", { ...remote(record, "beta", "beta"), enabled: false }),
          fileHas(record, "forced copy", manifestOf(kind, REMOTE, "beta")),
        ),
    }),
    rule({
      name: "uninstalls",
      promise: `An uninstall removes one ${noun} from the list and from the disk, and leaves the others`,
      symptom: `An uninstall left a ${noun} in the list or on the disk, or removed another`,
      severity: "medium",
      basis: "docs",
      judges: [`DELETE /api/${noun}s/installed/{${noun}_name}`],
      wrongCases: [edit.text("uninstalled copy", "left behind"), edit.replace("list later", LOCAL, REMOTE)],
      check: (record) =>
        all(
          httpStatusIs(record, "uninstall", 200),
          equal("the installed copy", record.found("uninstalled copy"), null),
          equal(`the installed ${noun}s`, listedNames(record, "list later", PREFIX), [LOCAL]),
        ),
    }),
    rule({
      name: "refuses-absent",
      promise: `A request about a ${noun} that is not installed gets 404, and one with an invalid name gets 422`,
      symptom: `A request about an absent or badly named ${noun} got the wrong status`,
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("enable absent", 200)],
      check(record) {
        const statuses = Object.fromEntries(ABSENT.map((label) => [label, 404]));
        return refusalsAre(record, { ...statuses, "invalid name": 422 }, ["read", REMOTE]);
      },
    }),
  ];
}

function installing(id: string, kind: Kind): Scenario {
  return realScenario({
    id,
    title: `A ${kind.noun} is installed, used, disabled, refreshed and uninstalled`,
    scope: "One from a git repository and one from a folder, with no restart.",
    ...INSTALLING,
    drive: (stage) => install(stage, kind),
    rules: rulesFor(kind),
  });
}

export const installScenarios: readonly Scenario[] = [
  installing("PLUGIN-INSTALL-001", PLUGIN),
  installing("PLUGIN-INSTALL-002", SKILL),
];
