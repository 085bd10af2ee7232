import { all, each, edit, equal, type HttpRequest, rule, type Scenario, shape } from "../../kit/index.ts";
import { fileHas, httpStatusIs } from "../checks.ts";
import { get, post, workspaceOf } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { writeFiles } from "../files.ts";
import { routeScenario } from "../real-scenario.ts";
import { marker, staticSecret } from "../secret/markers.ts";
import { FOLDER, fits, PEER, reference, refusalsAre, repliesFit, replyFits } from "./checks.ts";
import { commitIn, commitOf, pluginFiles, readRefs, under } from "./sources.ts";
import { manifestOf, PLUGIN } from "./store.ts";

const NAME = "only-fetched";
const Fetched = shape("fetched plugin", { path: "string" });
const Refusal = shape("refusal of a fetch", { "detail?": "any" });

/** The codes of the faults that get 422. A code is also the label of the request that must get it. */
const CODES = [
  "missing_secret",
  "invalid_source",
  "ref_not_found",
  "repo_path_not_found",
  "invalid_plugin",
  "auth_failed",
];

function fetching(source: string, more: object = {}): HttpRequest {
  return post("/api/plugins/fetch", { source, ...more });
}

function described(edition: string): object {
  return {
    manifest: { name: NAME, version: "2.5.0", description: `Edition ${edition}` },
    skills: [NAME],
    commands: ["go"],
  };
}

export const pluginFetch: Scenario = routeScenario({
  id: "PLUGIN-FETCH-001",
  title: "A fetch pins a plugin to a commit, and installs nothing",
  scope:
    "A tag, a commit, the default branch, a folder, a secret in the source, and each refusal. One origin is silent for 1 s.",

  async drive(stage) {
    const commits = [
      { files: under("part", pluginFiles(NAME, "one")), tag: "v1" },
      { files: under("part", pluginFiles(NAME, "two")) },
    ];
    const { url } = await stage.peer("origin", { kind: "git", commits });
    const commit = commitIn(await readRefs(stage, url), "v1");
    const source = `${url}/plugins.git`;
    const inPart = { repo_path: "part" };
    const { value: pinned } = await stage.json("tag", fetching(source, { ...inPart, ref: "v1" }), 200, Fetched);
    await stage.request("newest", fetching(source, inPart));
    await stage.file("pinned copy", `${pinned.path}/${PLUGIN.manifest}`);
    const secrets = { KEY: staticSecret(marker(stage, "key")), REF: staticSecret("v1") };
    const keyed = `${url}/${reference("KEY")}/plugins.git`;
    await stage.request("secrets", fetching(keyed, { ...inPart, ref: reference("REF"), secrets }));
    const folder = workspaceOf(stage, "source");
    await writeFiles(stage, folder, pluginFiles(NAME, "local"));
    await stage.request("folder", fetching(folder));
    await stage.request("installed", get(`/api/plugins/installed/${NAME}`));

    const locked = await stage.peer("locked", { kind: "git", token: "made-up", commits });
    const silent = await stage.peer("silent", { kind: "receiver", replies: [{ held: true }] });
    await stage.request("missing_secret", fetching(keyed));
    await stage.request("invalid_source", fetching("just-a-word"));
    await stage.request("ref_not_found", fetching(source, { ref: "absent" }));
    await stage.request("repo_path_not_found", fetching(source, { repo_path: "../part" }));
    await stage.request("invalid_plugin", fetching(source));
    await stage.request("auth_failed", fetching(`${locked.url}/plugins.git`));
    await stage.request("timeout", fetching(`${silent.url}/plugins.git`, { timeout: 1 }));
    await silent.release();
    await stage.peer("origin", { kind: "receiver", otherwise: { status: 503 } });
    await stage.request("source_unavailable", fetching(keyed, { secrets }));
    await stage.request("down with a ref", fetching(source, { ref: "v1" }));
    await stage.request("commit", fetching(source, { ...inPart, ref: commit }));
  },

  rules: [
    rule({
      name: "describes",
      promise:
        "A fetch gives the commit, manifest, skills and commands of the plugin at the named ref, or in the named folder",
      symptom: "A fetch of a plugin gave the wrong commit, manifest, skills or commands",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("tag", "resolved_ref", "v1"), edit.field("folder", "commands", [])],
      check(record) {
        const remote = { source: `${PEER}/plugins.git`, repo_path: "part" };
        return repliesFit(record, {
          tag: { ...described("one"), ...remote, resolved_ref: commitOf(record, "v1") },
          newest: { ...described("two"), ...remote, resolved_ref: commitOf(record, "main") },
          folder: { ...described("local"), source: FOLDER, path: FOLDER, resolved_ref: null, repo_path: null },
        });
      },
    }),
    rule({
      name: "pins",
      promise:
        "A plugin's fetched commit keeps its files after a fetch of a newer one, and is served while its origin is down",
      symptom: "A plugin's fetched commit changed after a newer fetch, or was not served while its origin was down",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("pinned copy", "one", "two"), edit.status("commit", 502)],
      check: (record) =>
        all(fileHas(record, "pinned copy", manifestOf(PLUGIN, NAME, "one")), () =>
          replyFits(record, "commit", { ...described("one"), resolved_ref: commitOf(record, "v1") }),
        ),
    }),
    rule({
      name: "uses-secrets",
      promise:
        "A fetch of a plugin puts the client's secrets into the source and the ref, and its reply keeps their placeholders",
      symptom: "A fetch of a plugin showed a secret in its reply, or did not put the secret into the source or the ref",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.replace("secrets", reference("KEY"), "its-value")],
      check(record) {
        const { at } = record.status("secrets");
        const gotKey = record.visits("origin").some(({ value }) => value.path.includes("marker-key-"));
        return all(
          replyFits(record, "secrets", { ...described("one"), source: `${PEER}/${reference("KEY")}/plugins.git` }),
          equal("as whether the origin got the secret", { value: gotKey, at }, true),
        );
      },
    }),
    rule({
      name: "installs-nothing",
      promise: "A plugin that has only been fetched is not installed",
      symptom: "A plugin that had only been fetched was installed",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("installed", 200)],
      check: (record) => refusalsAre(record, { installed: 404 }, ["tag", NAME]),
    }),
    rule({
      name: "names-fault",
      promise: "A fetch with a wrong source, ref, path, password or plugin gets 422, and the code of that fault",
      symptom: "A fetch of a plugin with a wrong source, ref, path or password did not get 422 with the right code",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("ref_not_found", 502), edit.field("auth_failed", "detail.code", "source_unavailable")],
      check: (record) =>
        each(CODES, (code) => {
          const { body, seq } = record.reply(code);
          return all(httpStatusIs(record, code, 422), () =>
            fits(`the reply "${code}"`, record.parse(body, Refusal, seq), { detail: { code } }),
          );
        }),
    }),
    rule({
      name: "blames-origin",
      promise: "A fetch gets 502 if the plugin's origin is down, and 504 if the origin stays silent",
      symptom: "A fetch of a plugin did not get 502 for an origin that was down, or 504 for a silent one",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("timeout", 500), edit.status("source_unavailable", 422)],
      check: (record) => refusalsAre(record, { source_unavailable: 502, timeout: 504 }, ["tag", NAME]),
    }),
    rule({
      name: "origin-down-with-ref",
      promise: "A fetch of a plugin's ref from an origin that answers 503 gets 502, and does not blame the ref",
      symptom: "A fetch of a plugin's ref did not report with 502 that the origin was down",
      severity: "low",
      basis: "docs",
      status: "proposed",
      goodCase: edit.status("down with a ref", 502),
      check: (record) => refusalsAre(record, { "down with a ref": 502 }, ["tag", NAME]),
    }),
    noServerError("source_unavailable", "timeout", "down with a ref"),
  ],
});
