/** Skills and plugins are installed by the same code, so most of these cases try only a plugin. */
import {
  all,
  edit,
  equal,
  type Finding,
  type Observed,
  proof,
  rule,
  type Scenario,
  type Stage,
} from "../../kit/index.ts";
import { wasServed } from "../checks.ts";
import { shellIn, workspaceOf } from "../client.ts";
import { noLeak, noServerError } from "../common/rules.ts";
import { writeFiles } from "../files.ts";
import { routeScenario } from "../real-scenario.ts";
import { marker, noSecretIn } from "../secret/markers.ts";
import { refusalsAre, replyFits } from "./checks.ts";
import { commitAll, pluginFiles, under, withPassword } from "./sources.ts";
import { INSTALLING, listedNames, manifestOf, PLUGIN, SKILL, Store } from "./store.ts";

const NAMES = ["link", "self", "renamed", "victim", "outside", "beta", "main"].map((name) => `odd-${name}`);
const SERVED = ["install odd-link", "odd-link"] as const;
const OUTSIDE_TEXT = "A file outside the repository";

/** The manifest that was read under this label is that edition's. */
function editionIs(record: Observed, label: string, edition: string): Finding {
  const { value, at } = record.found(label);
  const found = /Edition \w+/.exec(value ?? "")?.[0] ?? "no plugin";
  return equal(`as the installed "${label}"`, { value: found, at }, `Edition ${edition}`);
}

/** Installs a new plugin from a folder. Gives that folder, and the folder of the installed copy. */
async function installNew(stage: Stage, store: Store, name: string): Promise<{ source: string; copy: string }> {
  const source = workspaceOf(stage, name);
  await writeFiles(stage, source, pluginFiles(name, "one"));
  return { source, copy: await store.install(`install ${name}`, { source }) };
}

async function replaceBadly(stage: Stage, store: Store): Promise<void> {
  const linked = await installNew(stage, store, "odd-link");
  await shellIn(stage, linked.source, "rm .plugin/plugin.json && ln -s absent dangling");
  await writeFiles(stage, linked.source, pluginFiles("odd-link", "two"));
  await store.refresh("provoke with a link", "odd-link");
  await store.readManifest("copy after link", linked.copy);

  const self = await installNew(stage, store, "odd-self");
  await store.tryInstall("provoke with the copy", { source: self.copy, force: true });
  await store.readManifest("copy after itself", self.copy);

  const victim = await installNew(stage, store, "odd-victim");
  const renamed = await installNew(stage, store, "odd-renamed");
  await writeFiles(stage, renamed.source, pluginFiles("odd-victim", "two"));
  await store.refresh("refresh renamed", "odd-renamed");
  await store.readManifest("copy of the other", victim.copy);
}

async function installLinkToOutside(stage: Stage, store: Store): Promise<void> {
  // The first install tells the folder of the copy, even if the second is refused.
  const { source, copy } = await installNew(stage, store, "odd-outside");
  const outside = workspaceOf(stage, "outside");
  await writeFiles(stage, outside, { file: OUTSIDE_TEXT });
  await shellIn(stage, source, `ln -s '${outside}/file' notes`);
  await commitAll(stage, source);
  await store.tryInstall("install with a link", { source: `file://${source}`, force: true });
  await shellIn(stage, copy, `{ cat ${PLUGIN.manifest}; test -L notes || cat notes; } > '${outside}/copied'`);
  await stage.file("copied", `${outside}/copied`);
}

async function installFromOrigins(stage: Stage, store: Store): Promise<void> {
  const both = (edition: string): Record<string, string> => ({
    ...under("a", pluginFiles("odd-beta", edition)),
    ...under("b", pluginFiles("odd-main", edition)),
  });
  const commits = [{ files: both("main") }, { files: both("beta"), branch: "beta" }];
  const source = `${(await stage.peer("origin", { kind: "git", commits })).url}/both.git`;
  await store.install("install beta", { source, repo_path: "a", ref: "beta" });
  await store.install("install no ref", { source, repo_path: "b" });
  await stage.peer("origin", { kind: "receiver", otherwise: { status: 503 } });
  await store.refresh("refresh while down", "odd-main");

  const token = marker(stage, "password");
  const locked = await stage.peer("locked", {
    kind: "git",
    token,
    commits: [{ files: pluginFiles("odd-private", "one") }],
  });
  await store.install("private install", { source: await withPassword(stage, `${locked.url}/private.git`, token) });
  await store.read("private read", "odd-private");
  await store.uninstall("uninstall private", "odd-private");
}

async function installWrongTypes(stage: Stage, store: Store): Promise<void> {
  const folder = workspaceOf(stage, "types");
  await writeFiles(stage, folder, { "odd-skill/SKILL.md": "---\ndescription: [a, list]\n---\nText" });
  await store.tryInstall("provoke with a file", { source: `${folder}/odd-skill/SKILL.md` });
  await new Store(stage, SKILL).tryInstall("provoke with a list", { source: `${folder}/odd-skill` });
}

async function damageOne(stage: Stage, store: Store): Promise<void> {
  const { copy } = await installNew(stage, store, "damaged-one");
  await installNew(stage, store, "damaged-not");
  await writeFiles(stage, copy, { [PLUGIN.manifest]: PLUGIN.garbled });
  await store.read("read damaged", "damaged-one");
  await store.listAvailable("available");
  await store.uninstallAll(["damaged-one", "damaged-not"]);
}

export const awkwardInstalls: Scenario = routeScenario({
  id: "PLUGIN-AWKWARD-001",
  title: "An awkward source destroys nothing, and gives nothing away",
  scope:
    "Links, a changed name, a copy as its own source, two branches of one repository, a password, and a damaged copy.",
  ...INSTALLING,

  async drive(stage) {
    const store = new Store(stage, PLUGIN);
    await damageOne(stage, store);
    await replaceBadly(stage, store);
    await installLinkToOutside(stage, store);
    await installFromOrigins(stage, store);
    await installWrongTypes(stage, store);
    await store.uninstallAll(NAMES);
  },

  rules: [
    rule({
      name: "failed-copy-keeps-old",
      promise: "A refresh that fails on a dangling link in the source leaves the installed plugin as it was",
      symptom: "A refresh that failed on a dangling link changed the installed plugin",
      severity: "high",
      basis: "docs",
      status: "proposed",
      goodCase: edit.replace("copy after link", "two", "one"),
      check(record) {
        const edition = record.status("provoke with a link").value === 200 ? "two" : "one";
        return editionIs(record, "copy after link", edition);
      },
    }),
    rule({
      name: "survives-own-source",
      promise: "A forced install from a plugin's own installed folder does not delete the plugin",
      symptom: "A forced install from a plugin's own installed folder deleted the plugin",
      severity: "high",
      status: "proposed",
      goodCase: edit.text("copy after itself", manifestOf(PLUGIN, "odd-self", "one")),
      check: (record) => editionIs(record, "copy after itself", "one"),
    }),
    rule({
      name: "spares-others",
      promise: "A refresh of one plugin does not replace another installed plugin, whatever name the source now gives",
      symptom: "A refresh of one plugin overwrote another installed plugin",
      severity: "high",
      status: "proposed",
      goodCase: edit.replace("copy of the other", "two", "one"),
      check: (record) => editionIs(record, "copy of the other", "one"),
    }),
    rule({
      name: "follows-no-link",
      promise:
        "An install from a repository does not copy a file of the server's to which a link in the repository points",
      symptom: "A plugin's install copied one of the server's own files, to which a link in the repository pointed",
      severity: "critical",
      status: "proposed",
      goodCase: edit.replace("copied", OUTSIDE_TEXT, ""),
      check(record) {
        const { value, at } = record.found("copied");
        return all(
          equal(
            "as whether the copy has the file from outside",
            { value: Boolean(value?.includes(OUTSIDE_TEXT)), at },
            false,
          ),
          proof("the manifest in the installed copy", Boolean(value?.includes("odd-outside"))),
        );
      },
    }),
    rule({
      name: "default-branch",
      promise:
        "An install with no ref takes the default branch, also after an install from another branch of that repository",
      symptom: "A plugin's install with no ref did not take the default branch after an install from another branch",
      severity: "medium",
      status: "proposed",
      goodCase: edit.replace("install no ref", "Edition beta", "Edition main"),
      check: (record) => replyFits(record, "install no ref", { description: "Edition main" }),
    }),
    rule({
      name: "reports-origin-down",
      promise: "A refresh of a plugin whose git origin is down gets 400",
      symptom: "A refresh of a plugin did not report with 400 that its git origin was down",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      goodCase: edit.status("refresh while down", 400),
      check: (record) => refusalsAre(record, { "refresh while down": 400 }, SERVED),
    }),
    rule({
      name: "hides-password",
      promise: "A read of an installed plugin does not show the password in the address of its repository",
      symptom: "A read of an installed plugin showed the password in its repository's address",
      severity: "critical",
      status: "proposed",
      goodCase: edit.replace("private read", "marker-password-{{nonce:password}}", "****"),
      check(record) {
        const { body, seq } = record.reply("private read");
        return all(
          noSecretIn([{ content: body, what: "the installed plugin", at: seq }]),
          proof("the plugin's source in the reply", wasServed(record, "private read", "private.git")),
        );
      },
    }),
    rule({
      name: "refuses-wrong-types",
      promise: "An install of a file as a plugin, or of a skill whose description is a list, gets 422",
      symptom: "An install of a file as a plugin, or of a skill whose description is a list, did not get 422",
      severity: "low",
      basis: "docs",
      status: "proposed",
      goodCase: [edit.status("provoke with a file", 422), edit.status("provoke with a list", 422)],
      check: (record) => refusalsAre(record, { "provoke with a file": 422, "provoke with a list": 422 }, SERVED),
    }),
    rule({
      name: "shows-damaged",
      promise: "An installed plugin whose manifest is damaged can still be read, with no contents",
      symptom: "An installed plugin with a damaged manifest could not be read as a plugin with no contents",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("read damaged", 500)],
      check: (record) => replyFits(record, "read damaged", { name: "damaged-one", skills: null, files: null }),
    }),
    rule({
      name: "damage-stays-local",
      promise: "An installed plugin stays available when the manifest of another installed plugin is damaged",
      symptom: "One installed plugin with a damaged manifest made another plugin unavailable",
      severity: "high",
      status: "proposed",
      goodCase: edit.field("available", "plugins", [{ name: "damaged-not" }]),
      check: (record) => equal("the available plugins", listedNames(record, "available", "damaged-"), ["damaged-not"]),
    }),
    noServerError("provoke"),
    noLeak("private", "shell"),
  ],
});
