import { all, edit, equal, type Observed, rule, type Scenario } from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { get, post, remove } from "../client.ts";
import { eachGot, headersAre, replyHas, textIs } from "../server/replies.ts";
import {
  Apps,
  BUNDLE,
  extensionScenario,
  folderOf,
  ICON,
  INSTALLED,
  Installed,
  manifest,
  nameOf,
  packageOf,
} from "./apps.ts";
import { listIs } from "./listing.ts";

const PAGES = [
  { id: "all-notes", title: "All notes", path: "/notes" },
  { id: "settings", title: "Réglages", path: "/notes/my-settings" },
];
const LOCAL = { path: "dist/backend.tar.gz", sha256: "a".repeat(64) };
/** No scenario prepares this backend, so nothing is fetched. */
const REMOTE = { url: "https://files.invalid/backend.tar.gz", sha256: "b".repeat(64), strip_components: 1 };
const BACKEND = {
  schema_version: 1,
  artifacts: { "linux-amd64": LOCAL, "linux-arm64": REMOTE },
  argv: ["{artifact_dir}/run"],
};
const FULL = { description: "Takes notes", contributes: { pages: PAGES }, icon: "icon.svg", backend: BACKEND };
const HEALTH = { path: "/health", timeout_seconds: 30, interval_seconds: 0.1 };

/** What the server should say of the extension "notes" as it was first installed. */
function notes(record: Observed): object {
  const name = nameOf(record, "notes");
  const artifacts = { "linux-amd64": { ...LOCAL, url: null, strip_components: 0 }, "linux-arm64": REMOTE };
  const backend = { ...BACKEND, artifacts, health: HEALTH, inherit_environment: [] };
  return {
    name,
    version: "1.0.0",
    description: "Takes notes",
    enabled: false,
    source: `${folderOf(record)}/notes`,
    requested_ref: null,
    resolved_ref: null,
    repo_path: null,
    manifest: manifest(name, { ...FULL, backend }),
  };
}

const GONE = ["", "/bundle", "/icon"];

export const installation: Scenario = extensionScenario({
  id: "PLUGIN-EXTENSION-001",
  title: "An extension is installed, served, enabled, replaced and uninstalled",
  scope: "Two extensions from folders. No backend is started.",

  async drive(stage) {
    const apps = new Apps(stage);
    await apps.layOut({
      notes: apps.plainPackage("notes", FULL),
      newer: packageOf(manifest(apps.name("notes"), { version: "2.0.0", icon: "icon.svg" }), { "main.js": "newer" }),
      bare: packageOf(manifest(apps.name("bare"), { icon: "main.js" })),
    });
    const place = await apps.install("notes", "install", { enabled: true });
    await stage.file("copy", `${place}/main.js`);
    await stage.request("install twice", apps.installation("newer"));
    await apps.read("read", "notes");
    await apps.read("bundle", "notes", "/bundle");
    await apps.read("icon", "notes", "/icon");
    await apps.install("bare");
    await apps.read("no icon", "bare", "/icon");
    await apps.enable("enable", "notes");
    await stage.request("list", get(INSTALLED));

    await apps.install("newer", "replace", { force: true });
    await apps.read("newer bundle", "notes", "/bundle");
    await apps.enable("disable", "notes", false);
    await apps.read("disabled", "notes");

    await apps.enable("enable again", "notes");
    await apps.uninstall("notes");
    await stage.file("copy afterwards", `${place}/main.js`);
    for (const route of GONE) await apps.read(`gone${route}`, "notes", route);
    await apps.enable("enable gone", "notes");
    await apps.enable("disable gone", "notes", false);
    await stage.request("uninstall gone", remove(apps.path("notes")));
    await stage.request("list afterwards", get(INSTALLED));
    await apps.install("notes", "install anew");

    await stage.request("read bad name", get(`${INSTALLED}/Bad_Name`));
    await stage.request("enable bad name", post(`${INSTALLED}/-app`, { enabled: true }, "PATCH"));
    await stage.request("uninstall long name", remove(`${INSTALLED}/${"a".repeat(256)}`));
    await stage.request("clean up", remove(apps.path("notes")));
    await apps.uninstall("bare");
  },

  rules: [
    rule({
      name: "describes-package",
      promise: "An installed extension is described by its source and its manifest, with the documented defaults",
      symptom: "An installed extension's description did not match its source or its manifest",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("install", "manifest.contributes.pages", []), edit.field("read", "description", "")],
      check: (record) =>
        all(
          replyHas(record, "install", notes(record)),
          () =>
            replyHas(record, "read", {
              ...notes(record),
              install_path: record.body("install", Installed).value.install_path,
            }),
          () => equal("in the extension's folder the bundle", record.found("copy"), BUNDLE),
          () =>
            replyHas(record, "install bare", {
              description: "",
              manifest: { contributes: { pages: [] }, backend: null },
            }),
        ),
    }),
    rule({
      name: "lands-disabled",
      promise: "A new extension is disabled, whatever the request says, and even if an enabled one had its name before",
      symptom: "A newly installed extension was enabled though nobody had enabled it",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("install", "enabled", true), edit.field("install anew", "enabled", true)],
      check: (record) =>
        all(replyHas(record, "install", { enabled: false }), () =>
          replyHas(record, "install anew", { enabled: false }),
        ),
    }),
    rule({
      name: "serves-bundle",
      promise: "An extension's bundle is its entry file, sent as JavaScript that a browser must ask for again",
      symptom: "An extension's bundle was not its entry file, or had the wrong type or caching headers",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.text("bundle", "newer"), edit.header("bundle", "cache-control", null)],
      check(record) {
        const { value, at } = record.header("bundle", "content-type");
        return all(
          textIs(record, "bundle", BUNDLE),
          headersAre(record, "bundle", { "cache-control": "no-cache" }),
          equal("the bundle's type", { value: value?.split(";")[0], at }, "text/javascript", "application/javascript"),
        );
      },
    }),
    rule({
      name: "serves-icon",
      promise:
        "An extension's SVG icon is sent with headers that keep its scripts from running, and no other file is an icon",
      symptom: "An extension's icon was not sent as an SVG whose scripts cannot run, or another file was sent as one",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.header("icon", "content-security-policy", null), edit.status("no icon", 200)],
      check: (record) =>
        all(
          textIs(record, "icon", ICON),
          headersAre(record, "icon", {
            "content-type": "image/svg+xml",
            "cache-control": "no-cache",
            "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
            "x-content-type-options": "nosniff",
          }),
          () => replyHas(record, "install bare", { manifest: { icon: null } }),
          () => httpStatusIs(record, "no icon", 404),
        ),
    }),
    rule({
      name: "enables-one",
      promise: "Enabling or disabling an extension changes that extension and no other",
      symptom: "Enabling or disabling an extension had no effect, or changed another extension",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("list", "canvas_extensions.*.enabled", true), edit.field("disabled", "enabled", true)],
      check: (record) =>
        all(
          replyHas(record, "enable", { name: nameOf(record, "notes"), enabled: true }),
          () => listIs(record, "list", { notes: { ...notes(record), enabled: true }, bare: { enabled: false } }),
          () => replyHas(record, "disable", { name: nameOf(record, "notes"), enabled: false }),
          () => replyHas(record, "disabled", { enabled: false }),
        ),
    }),
    rule({
      name: "replaces-if-forced",
      promise: "Only a forced install replaces an extension of the same name, and the extension stays enabled",
      symptom: "An install replaced an extension without force, or a forced one did not leave the new version enabled",
      severity: "high",
      basis: "docs",
      wrongCases: [
        edit.status("install twice", 200),
        edit.field("replace", "enabled", false),
        edit.text("newer bundle", BUNDLE),
      ],
      check: (record) =>
        all(
          httpStatusIs(record, "install twice", 409),
          () => replyHas(record, "read", { version: "1.0.0" }),
          () => replyHas(record, "replace", { version: "2.0.0", enabled: true, source: `${folderOf(record)}/newer` }),
          () => textIs(record, "newer bundle", "newer"),
        ),
    }),
    rule({
      name: "uninstalls-one",
      promise: "An uninstalled extension loses its files and gets 404 on its routes, and the other extensions stay",
      symptom: "An uninstall left an extension's files or routes behind, or removed another extension",
      severity: "medium",
      basis: "docs",
      judges: [`DELETE ${INSTALLED}/{extension_name}`],
      wrongCases: [
        edit.status("gone/bundle", 200),
        edit.text("copy afterwards", "newer"),
        edit.field("list afterwards", "canvas_extensions", []),
      ],
      check: (record) =>
        all(
          httpStatusIs(record, "uninstall notes", 200),
          () => equal("in the extension's folder the bundle", record.found("copy afterwards"), null),
          () =>
            eachGot(record, 404, [
              ...GONE.map((route) => `gone${route}`),
              "enable gone",
              "disable gone",
              "uninstall gone",
            ]),
          () => listIs(record, "list afterwards", { bare: { version: "1.0.0" } }),
        ),
    }),
    rule({
      name: "refuses-bad-name",
      promise: "A request for an extension whose name is too long, or not in kebab-case, gets 422",
      symptom: "A request for an extension with an invalid name did not get 422",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("read bad name", 500)],
      check: (record) =>
        all(eachGot(record, 422, ["read bad name", "enable bad name", "uninstall long name"]), () =>
          replyHas(record, "read", { name: nameOf(record, "notes") }),
        ),
    }),
  ],
});
