import { all, edit, equal, type Rule, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { fileHas } from "../checks.ts";
import { shellIn, workspaceOf } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { writeFiles } from "../files.ts";
import { routeScenario } from "../real-scenario.ts";
import { refusalsAre, replyFits } from "./checks.ts";
import { under } from "./sources.ts";
import { INSTALLING, type Kind, listedNames, manifestOf, PLUGIN, SKILL, Store } from "./store.ts";

const NAME = "kept-one";
const SERVED = ["install", NAME] as const;
const REFUSED_INSTALLS = {
  "absent folder": 400,
  "unknown form": 400,
  "absent ref": 400,
  "absent sub-path": 400,
  "sub-path outside": 400,
  "origin down": 400,
  "invalid name": 422,
  "no source": 422,
  "garbled with force": 422,
};

async function fail(stage: Stage, kind: Kind): Promise<void> {
  const store = new Store(stage, kind);
  const folder = workspaceOf(stage, "sources");
  const source = `${folder}/${NAME}`;
  await writeFiles(stage, folder, {
    ...under(NAME, kind.files(NAME, "one")),
    ...under("kept-other", kind.files("kept-other", "one")),
    ...under("kept-Bad_Name", kind.files("kept-Bad_Name", "one")),
  });
  const copy = await store.install("install", { source });

  const { url } = await stage.peer("origin", { kind: "git", commits: [{ files: kind.files(NAME, "two") }] });
  const down = await stage.peer("down", { kind: "receiver", otherwise: { status: 503 } });
  const forced = { source: `${url}/${NAME}.git`, force: true };
  await store.tryInstall("absent folder", { source: `${folder}/absent` });
  await store.tryInstall("unknown form", { source: "just-a-word" });
  await store.tryInstall("absent ref", { ...forced, ref: "absent" });
  await store.tryInstall("absent sub-path", { ...forced, repo_path: "absent" });
  await store.tryInstall("sub-path outside", { source, repo_path: "../kept-other" });
  await store.tryInstall("origin down", { source: `${down.url}/${NAME}.git`, force: true });
  await store.tryInstall("invalid name", { source: `${folder}/kept-Bad_Name` });
  await store.tryInstall("no source", { source: "" });

  await writeFiles(stage, source, { [kind.manifest]: kind.garbled });
  await store.tryInstall("garbled with force", { source, force: true });
  await store.refresh("refresh garbled", NAME);
  await shellIn(stage, folder, `rm -r ${NAME}`);
  await store.refresh("refresh vanished", NAME);

  await store.readManifest("copy", copy);
  await store.read("read", NAME);
  await store.list("list");
  await store.uninstallAll([NAME]);
}

function rulesFor(kind: Kind): Rule[] {
  const { noun } = kind;
  return [
    rule({
      name: "refuses-install",
      promise: `An install gets 400 if the ${noun}'s source cannot be fetched, and 422 if the ${noun} is invalid`,
      symptom: `An install of an unreachable or invalid ${noun} got the wrong status`,
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("absent ref", 200), edit.status("sub-path outside", 200)],
      check: (record) => refusalsAre(record, REFUSED_INSTALLS, SERVED),
    }),
    rule({
      name: "refuses-refresh",
      promise: `A refresh gets 400 if the ${noun}'s folder is gone, and 422 if the folder holds no valid ${noun}`,
      symptom: `A refresh of a ${noun} whose source folder was gone or invalid got the wrong status`,
      severity: "low",
      basis: "docs",
      status: "proposed",
      wrongCases: [{ release: "1.57.0" }, edit.status("refresh vanished", 500)],
      check: (record) => refusalsAre(record, { "refresh garbled": 422, "refresh vanished": 400 }, SERVED),
    }),
    rule({
      name: "keeps-installed",
      promise: `A refused install or refresh leaves the installed ${noun} as it was, and installs no other`,
      symptom: `A refused install or refresh changed the installed ${noun}, or installed another`,
      severity: "high",
      basis: "docs",
      wrongCases: [edit.text("copy", null), edit.status("read", 404)],
      check: (record) =>
        all(
          fileHas(record, "copy", manifestOf(kind, NAME, "one")),
          replyFits(record, "read", { description: "Edition one", enabled: true, ...kind.details(NAME, "one") }),
          equal(`the installed ${noun}s`, listedNames(record, "list", "kept-"), [NAME]),
        ),
    }),
    noServerError("refresh"),
  ];
}

function failing(id: string, kind: Kind): Scenario {
  return routeScenario({
    id,
    title: `A refused install or refresh of a ${kind.noun} changes nothing`,
    scope: "Sources that are absent, down or invalid.",
    ...INSTALLING,
    drive: (stage) => fail(stage, kind),
    rules: rulesFor(kind),
  });
}

export const keepScenarios: readonly Scenario[] = [
  failing("PLUGIN-KEEP-001", PLUGIN),
  failing("PLUGIN-KEEP-002", SKILL),
];
