import { all, broken, clip, each, edit, HOLDS, rule, type Scenario } from "../../kit/index.ts";
import { get } from "../client.ts";
import { eachGot } from "../server/replies.ts";
import { Apps, extensionScenario, INSTALLED, MANIFEST, onBothPlatforms, type Package, SUFFIX } from "./apps.ts";
import { listIs } from "./listing.ts";

const PAGE = { id: "home", title: "Home", path: "/home" };
const LOCAL = { path: "backend.tar.gz", sha256: "a".repeat(64) };
const BACKEND = { schema_version: 1, artifacts: onBothPlatforms(LOCAL), argv: ["{artifact_dir}/run", "{port}"] };

const withPages = (...pages: object[]): object => ({ contributes: { pages } });
const withBackend = (more: object): object => ({ backend: { ...BACKEND, ...more } });
const withArtifact = (more: object): object => withBackend({ artifacts: onBothPlatforms({ ...LOCAL, ...more }) });
/** An install fetches no artifact, so these addresses are only read. */
const withUrl = (url: string): object => withArtifact({ path: undefined, url });

/** Each differs from a good manifest in one field. */
const BAD_FIELDS: Readonly<Record<string, object>> = {
  "schema-two": { schema_version: 2 },
  "capital-name": { name: "My_App" },
  "path-as-name": { name: "../app" },
  "no-version": { version: undefined },
  "empty-entry": { entrypoint: "" },
  "entry-with-dots": { entrypoint: "../entry-with-dots/main.js" },
  "missing-entry": { entrypoint: "other.js" },
  "folder-as-entry": { entrypoint: "." },
  "bad-page-id": withPages({ ...PAGE, id: "Home Page" }),
  "relative-page": withPages({ ...PAGE, path: "home" }),
  "same-page-id": withPages(PAGE, { ...PAGE, path: "/other" }),
  "same-page-path": withPages(PAGE, { ...PAGE, id: "other" }),
  "no-artifact": withBackend({ artifacts: {} }),
  "foreign-program": withBackend({ argv: ["true"] }),
  "empty-argument": withBackend({ argv: ["{artifact_dir}/run", ""] }),
  "unknown-placeholder": withBackend({ argv: ["{artifact_dir}/run", "{secret}"] }),
  "inherits-key": withBackend({ inherit_environment: ["OH_SECRET_KEY"] }),
  "inherits-twice": withBackend({ inherit_environment: ["PATH", "PATH"] }),
  "relative-health": withBackend({ health: { path: "health" } }),
  "no-time": withBackend({ health: { timeout_seconds: 0 } }),
  "short-checksum": withArtifact({ sha256: "abc" }),
  "artifact-outside": withArtifact({ path: "../backend.tar.gz" }),
  "absolute-artifact": withArtifact({ path: "/backend.tar.gz" }),
  "zip-artifact": withArtifact({ path: "backend.zip" }),
  "stripped-local": withArtifact({ strip_components: 1 }),
  "path-and-url": withArtifact({ url: "https://files.invalid/a.tar.gz" }),
  "neither-path-nor-url": withArtifact({ path: "" }),
  "plain-http": withUrl("http://files.invalid/a.tar.gz"),
  "url-with-user": withUrl("https://me@files.invalid/a.tar.gz"),
  "url-with-fragment": withUrl("https://files.invalid/a.tar.gz#part"),
  "url-of-zip": withUrl("https://files.invalid/a.zip"),
};
const BAD_PACKAGES = [...Object.keys(BAD_FIELDS), "absolute-entry", "linked-entry", "not-json", "no-manifest"];

function packagesOf(apps: Apps): Record<string, Package> {
  const badFields = Object.entries(BAD_FIELDS).map(([role, more]) => [role, apps.plainPackage(role, more)]);
  return {
    ...Object.fromEntries(badFields),
    good: apps.plainPackage("good", { ...withPages(PAGE), ...withArtifact({ url: null }) }),
    "absolute-entry": apps.plainPackage("absolute-entry", { entrypoint: `${apps.folder}/absolute-entry/main.js` }),
    "linked-entry": {
      ...apps.plainPackage("linked-entry", { entrypoint: "link.js" }),
      links: { "link.js": "../good/main.js" },
    },
    "not-json": { files: { [MANIFEST]: "{" } },
    "no-manifest": { files: {} },
  };
}

const BAD_SOURCES = ["missing folder", "missing subfolder", "subfolder outside", "no address", "refusing origin"];
/** What each refusal must name, so that the user knows which field to mend. */
const CAUSES = {
  "missing subfolder": "'missing'",
  "subfolder outside": "'../good'",
  "refusing origin": "/app.git",
  "no-manifest": MANIFEST,
};

export const badPackages: Scenario = extensionScenario({
  id: "PLUGIN-EXTENSION-002",
  title: "A bad package or source of an extension is refused",
  scope: "One package for each check of a manifest, and five sources that cannot be read.",

  async drive(stage) {
    const apps = new Apps(stage);
    await apps.layOut(packagesOf(apps));
    await apps.install("good");
    for (const role of BAD_PACKAGES) await stage.request(role, apps.installation(role));

    const origin = await stage.peer("origin", { kind: "receiver", replies: [], otherwise: { status: 404 } });
    await stage.request("missing folder", apps.installation("missing"));
    await stage.request("missing subfolder", apps.installation("good", { repo_path: "missing" }));
    await stage.request("subfolder outside", apps.installation("no-manifest", { repo_path: "../good" }));
    await stage.request("no address", apps.installation("good", { source: "word" }));
    await stage.request("refusing origin", apps.installation("good", { source: `${origin.url}/app.git` }));
    await stage.request("list", get(INSTALLED));
    await apps.uninstall("good");
  },

  rules: [
    rule({
      name: "refuses-bad-manifest",
      promise:
        "An extension whose manifest is malformed, reaches outside its package or asks for a key gets 422, and is not installed",
      symptom: "An extension with a malformed or unsafe manifest was installed, or did not get 422",
      severity: "high",
      basis: "docs",
      wrongCases: [
        edit.status("inherits-key", 200),
        edit.status("linked-entry", 200),
        edit.field("list", "canvas_extensions.-1.name", `no-version-${SUFFIX}`),
      ],
      check: (record) => all(eachGot(record, 422, BAD_PACKAGES), () => listIs(record, "list", { good: {} })),
    }),
    rule({
      name: "refuses-bad-source",
      promise: "An install of an extension from a source that cannot be read gets 400",
      symptom: "An install of an extension from an unreadable source did not get 400",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("subfolder outside", 409), edit.status("refusing origin", 500)],
      check: (record) => all(eachGot(record, 400, BAD_SOURCES), () => listIs(record, "list", { good: {} })),
    }),
    rule({
      name: "names-cause",
      promise: "A refused install of an extension names the folder, the address or the manifest that could not be read",
      symptom: "A refused install of an extension did not name what could not be read",
      severity: "low",
      basis: "docs",
      wrongCases: [
        edit.field("no-manifest", "detail", "Invalid"),
        edit.field("missing subfolder", "detail", "Invalid"),
      ],
      check: (record) =>
        each(Object.entries(CAUSES), ([label, cause]) => {
          const { body, seq } = record.reply(label);
          return body.text.includes(cause)
            ? HOLDS
            : broken(`${cause} in the reply to "${label}"`, clip(body.text), seq);
        }),
    }),
  ],
});
