import { all, edit, equal, rule, type Scenario, type Stage, shape } from "../../kit/index.ts";
import { get, post, shellIn, workspaceOf } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { writeFiles } from "../files.ts";
import { routeScenario } from "../real-scenario.ts";
import { fits, mark, repliesFit, replyFits } from "./checks.ts";
import {
  commitAll,
  type Files,
  marketplaceJson,
  pluginContents,
  pluginFiles,
  replaceFiles,
  skillFiles,
  under,
} from "./sources.ts";
import { INSTALLING, listed, listedNames, PLUGIN, SKILL, Store } from "./store.ts";

/** The profile sends git here in place of GitHub. */
const GITHUB = "{{storage}}/github";
const PUBLIC = `${GITHUB}/OpenHands/extensions`;
const ELSEWHERE = { source: "github", repo: "made-up/more", ref: "main", path: "plugins/public-far" };

const ENTRIES = [
  { name: "public-listed", description: "A skill", source: "./skills/public-listed" },
  { name: "public-shadowed", source: "./skills/public-shadowed" },
  { name: "public-near", description: "A plugin", source: "./plugins/public-near" },
  { name: "public-far", source: ELSEWHERE },
];
const STANDALONE = [
  { name: "public-near", description: "Its name is taken", source: "./skills/public-near" },
  { name: "public-unlisted", description: "Alone", source: "./skills/public-unlisted" },
];

function publicFiles(edition: string, entries: readonly object[] = ENTRIES): Files {
  return {
    "marketplaces/default.json": marketplaceJson(entries, STANDALONE),
    ...under("skills/public-listed", skillFiles("public-listed", edition)),
    ...under("skills/public-shadowed", skillFiles("public-shadowed", edition)),
    ...under("skills/public-unlisted", skillFiles("public-unlisted", edition)),
    ...under("plugins/public-near", pluginFiles("public-near", edition)),
  };
}

async function publish(stage: Stage, label: string, files: Files): Promise<void> {
  await replaceFiles(stage, PUBLIC, files);
  await commitAll(stage, PUBLIC);
  await stage.request(label, post("/api/skills/sync"));
}

const Market = shape("marketplace", {
  "skills?": [{ name: "string", source: "string" }],
  "plugins?": [{ name: "string", source: "string" }],
});

/** Reads a marketplace, and gives the source that it names for an entry. */
async function sourceIn(stage: Stage, label: string, route: string, name: string): Promise<string> {
  const { value } = await stage.json(label, get(`/api/${route}/marketplace`), 200, Market);
  return (value.skills ?? value.plugins)?.find((entry) => entry.name === name)?.source ?? "";
}

async function installFromMarketplaces(stage: Stage): Promise<void> {
  const far = `${GITHUB}/made-up/more.git`;
  await writeFiles(stage, `${far}/${ELSEWHERE.path}`, {
    ...pluginFiles("public-far", "far"),
    ...skillFiles("public-far", "far"),
  });
  await commitAll(stage, far);
  const plugins = new Store(stage, PLUGIN);
  const skills = new Store(stage, SKILL);
  const near = await sourceIn(stage, "plugin market", "plugins", "public-near");
  await plugins.tryInstall("install near", { source: near });
  await plugins.tryInstall("install shorthand", { source: `github:${ELSEWHERE.repo}/${ELSEWHERE.path}` });
  await plugins.uninstallAll(["public-far"]);
  await stage.request("plugin market later", get("/api/plugins/marketplace"));
  await plugins.uninstallAll(["public-near"]);
  await skills.tryInstall("install far", { source: await sourceIn(stage, "skill market", "skills", "public-far") });
  await skills.uninstallAll(["public-far"]);
}

async function loadRegistered(stage: Stage): Promise<void> {
  const folder = workspaceOf(stage, "marketplace");
  const entries = ["absent", "wanted", "unwanted"].map((name) => ({ name, source: `./${name}` }));
  await writeFiles(stage, folder, {
    ".plugin/marketplace.json": marketplaceJson(entries, [{ name: "own-alone", source: "./own-alone" }]),
    ...under("wanted", pluginFiles("own-wanted", "one")),
    ...under("unwanted", pluginFiles("own-unwanted", "one")),
    ...under("own-alone", skillFiles("own-alone", "one")),
  });
  const registered_marketplaces = [
    { name: "absent", source: `${folder}/absent`, auto_load: true },
    { name: "chosen", source: folder, auto_load: ["absent", "wanted", "own-alone"] },
    { name: "idle", source: folder },
  ];
  await stage.request("registered", post("/api/skills", { load_user: false, registered_marketplaces }));
  await stage.request(
    "not public",
    post("/api/skills", { load_public: false, load_user: false, registered_marketplaces }),
  );
}

export const publicCatalog: Scenario = routeScenario({
  id: "PLUGIN-CATALOG-001",
  title: "The catalogs and marketplaces show the public repository as it was last synced",
  scope:
    "A repository in a folder stands in for the public one. It ends up empty, so later conversations get no skill of it.",
  ...INSTALLING,
  cost: 0.2,

  async drive(stage) {
    await publish(stage, "sync manifest", { ".plugin/marketplace.json": marketplaceJson(ENTRIES) });
    await stage.request("market by manifest", get("/api/skills/marketplace"));
    await publish(stage, "sync garbled", { "marketplaces/default.json": "{" });
    for (const route of ["skills", "plugins"])
      await stage.request(`garbled ${route}`, get(`/api/${route}/marketplace`));

    await publish(stage, "sync", publicFiles("one"));
    await stage.request("by default", post("/api/skills"));
    await stage.request("unfiltered", post("/api/skills", { marketplace_path: null }));
    await installFromMarketplaces(stage);
    await loadRegistered(stage);

    const skills = new Store(stage, SKILL);
    const own = `${workspaceOf(stage, "own")}/public-shadowed`;
    await writeFiles(stage, own, skillFiles("public-shadowed", "own"));
    await skills.install("install own", { source: own });
    await publish(stage, "sync again", publicFiles("two", ENTRIES.slice(0, 2)));
    await stage.request("catalog", get("/api/skills/catalog"));
    await stage.request("skill market later", get("/api/skills/marketplace"));
    await skills.uninstallAll(["public-shadowed"]);

    const unknown = { name: "public-unknown", source: { source: "npm", package: "made-up" } };
    await publish(stage, "sync unknown", { "marketplaces/default.json": marketplaceJson([unknown, ...ENTRIES]) });
    await stage.request("market with unknown", get("/api/skills/marketplace"));
    await publish(stage, "sync empty", { "README.md": "Empty" });
    await shellIn(stage, GITHUB, "rm -rf OpenHands made-up");
    await stage.request("sync with no origin", post("/api/skills/sync"));
  },

  rules: [
    rule({
      name: "reports-sync",
      promise: "A sync of the public skills reports success only if their repository could be fetched",
      basis: "docs",
      wrongCases: [edit.field("sync with no origin", "status", "success")],
      check: (record) =>
        repliesFit(record, { sync: { status: "success" }, "sync with no origin": { status: "error" } }),
    }),
    rule({
      name: "filters-public",
      promise:
        "POST /api/skills gives the public skills that the marketplace lists, or all of them with no marketplace",
      basis: "docs",
      wrongCases: [edit.replace("by default", "public-listed", "public-unlisted")],
      check(record) {
        const names = ["public-listed", "public-shadowed"];
        return all(
          equal("the skills", listedNames(record, "by default", "public-"), names),
          equal("with no marketplace the skills", listedNames(record, "unfiltered", "public-"), [
            ...names,
            "public-unlisted",
          ]),
        );
      },
    }),
    rule({
      name: "catalog",
      promise:
        "The skill catalog has the public skills of the last sync, and a user's skill in place of a public one of its name",
      basis: "docs",
      wrongCases: [edit.replace("catalog", "listed two", "listed one"), edit.replace("catalog", '"user"', '"public"')],
      check: (record) =>
        fits("the catalog", listed(record, "catalog", "public-"), [
          {
            name: "public-listed",
            origin: "public",
            content: mark("public-listed two"),
            triggers: ["use-public-listed"],
          },
          { name: "public-shadowed", origin: "user", content: mark("public-shadowed own") },
        ]),
    }),
    rule({
      name: "skill-marketplace",
      promise: "The skill marketplace lists each name of the last sync once, and says which are installed",
      basis: "docs",
      wrongCases: [
        edit.field("skill market later", "skills.1.installed", false),
        edit.remove("skill market", "skills.4"),
      ],
      check: (record) =>
        repliesFit(record, {
          "skill market": {
            skills: [
              { name: "public-listed", description: "A skill", installed: false },
              { name: "public-shadowed", description: null, installed: false },
              { name: "public-near", description: "A plugin" },
              { name: "public-far" },
              { name: "public-unlisted", description: "Alone" },
            ],
          },
          "skill market later": {
            skills: [
              { name: "public-listed", installed: false },
              { name: "public-shadowed", installed: true },
              ...STANDALONE.map(({ name, description }) => ({ name, description })),
            ],
          },
        }),
    }),
    rule({
      name: "plugin-marketplace",
      promise:
        "The plugin marketplace lists only plugins, with their contents or their address, and says which are installed",
      basis: "docs",
      wrongCases: [
        edit.field("plugin market", "plugins.1.ref", null),
        edit.field("plugin market later", "plugins.0.installed", false),
      ],
      check(record) {
        const source = record.body("plugin market", Market).value.plugins?.[0]?.source;
        const near = {
          name: "public-near",
          description: "A plugin",
          path: source,
          ...pluginContents("public-near", "one"),
        };
        const far = {
          name: "public-far",
          source: "github:made-up/more",
          ref: "main",
          repo_path: ELSEWHERE.path,
          files: null,
        };
        return repliesFit(record, {
          "plugin market": { plugins: [near, far].map((entry) => ({ ...entry, installed: false })) },
          "plugin market later": {
            plugins: [
              { ...near, installed: true },
              { ...far, installed: false },
            ],
          },
          "install near": { name: "public-near", description: "Edition one" },
        });
      },
    }),
    rule({
      name: "shorthand",
      promise: "A plugin is installed from the folder of a repository that `github:owner/repo/path` names",
      basis: "docs",
      wrongCases: [edit.status("install shorthand", 400)],
      check: (record) => replyFits(record, "install shorthand", { name: "public-far", description: "Edition far" }),
    }),
    rule({
      name: "registered",
      promise:
        "With public skills on, POST /api/skills adds those that a registered marketplace loads, past any broken entry",
      basis: "docs",
      wrongCases: [
        edit.replace("registered", "own-wanted", "own-unwanted"),
        edit.field("not public", "sources.registered_marketplaces", 3),
      ],
      check: (record) =>
        all(
          equal("the skills", listedNames(record, "registered", "own-"), ["own-alone", "own-wanted", "own-wanted:go"]),
          repliesFit(record, {
            registered: { sources: { registered_marketplaces: 3, sdk_base: 2 } },
            "not public": { skills: [], sources: { registered_marketplaces: 0, sdk_base: 0 } },
          }),
        ),
    }),
    rule({
      name: "bears-garbled",
      promise:
        "Both marketplaces are empty while the public marketplace file is garbled, and have entries once it is mended",
      wrongCases: [edit.status("garbled plugins", 500)],
      check: (record) =>
        repliesFit(record, {
          "garbled skills": { skills: [] },
          "garbled plugins": { plugins: [] },
          "plugin market": { plugins: [{}, {}] },
        }),
    }),
    rule({
      name: "source-installs",
      promise: "A skill can be installed from the source that the skill marketplace gives for an entry with a ref",
      basis: "docs",
      status: "proposed",
      goodCase: [edit.status("install far", 200), edit.field("install far", "name", "public-far")],
      check: (record) => replyFits(record, "install far", { name: "public-far" }),
    }),
    rule({
      name: "reads-manifest",
      promise:
        "The skill marketplace lists the entries of a public repository that has only `.plugin/marketplace.json`",
      status: "proposed",
      goodCase: edit.field("market by manifest", "skills", ENTRIES),
      check: (record) => replyFits(record, "market by manifest", { skills: ENTRIES.map(({ name }) => ({ name })) }),
    }),
    rule({
      name: "bears-unknown-source",
      promise:
        "The skill marketplace lists its other entries if one entry has a kind of source that the server does not know",
      status: "proposed",
      goodCase: [
        edit.status("market with unknown", 200),
        edit.text("market with unknown", JSON.stringify({ skills: ENTRIES })),
      ],
      check: (record) =>
        equal("the entry", listedNames(record, "market with unknown", "public-listed"), ["public-listed"]),
    }),
    noServerError("market with unknown"),
  ],
});
