import { all, edit, equal, rule, type Scenario } from "../../kit/index.ts";
import { noServerError } from "../common/rules.ts";
import { routeScenario } from "../real-scenario.ts";
import { driveCatalog, ELSEWHERE, ENTRIES, Market, STANDALONE } from "./catalog-steps.ts";
import { fits, mark, repliesFit, replyFits } from "./checks.ts";
import { pluginContents } from "./sources.ts";
import { INSTALLING, listed, listedNames } from "./store.ts";

export const publicCatalog: Scenario = routeScenario({
  id: "PLUGIN-CATALOG-001",
  title: "The catalogs and marketplaces show the public repository as it was last synced",
  scope:
    "A repository in a folder stands in for the public one. It ends up empty, so later conversations get no skill of it.",
  ...INSTALLING,
  cost: 0.2,

  drive: driveCatalog,

  rules: [
    rule({
      name: "reports-sync",
      promise: "A sync of the public skills reports success only if their repository could be fetched",
      symptom: "A sync of the public skills misreported whether their repository could be fetched",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("sync with no origin", "status", "success")],
      check: (record) =>
        repliesFit(record, { sync: { status: "success" }, "sync with no origin": { status: "error" } }),
    }),
    rule({
      name: "filters-public",
      promise:
        "POST /api/skills gives the public skills that the marketplace lists, or all of them with no marketplace",
      symptom: "POST /api/skills did not give exactly the public skills that the marketplace lists",
      severity: "medium",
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
      symptom: "The skill catalog lacked a synced public skill, or did not prefer the user's skill of the same name",
      severity: "medium",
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
      symptom: "The skill marketplace lacked or repeated a skill, or was wrong about which were installed",
      severity: "medium",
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
      symptom: "The plugin marketplace had wrong entries, or was wrong about which plugins were installed",
      severity: "medium",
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
      symptom: "A plugin was not installed from the folder that `github:owner/repo/path` named",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("install shorthand", 400)],
      check: (record) => replyFits(record, "install shorthand", { name: "public-far", description: "Edition far" }),
    }),
    rule({
      name: "registered",
      promise:
        "With public skills on, POST /api/skills adds those that a registered marketplace loads, past any broken entry",
      symptom: "POST /api/skills did not give the skills that a registered marketplace loads",
      severity: "medium",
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
        "The skill and plugin marketplaces are empty while the public marketplace file is garbled, and have entries once it is mended",
      symptom: "A marketplace was not empty while its file was garbled, or stayed empty once the file was mended",
      severity: "medium",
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
      symptom: "A skill could not be installed from the source that the skill marketplace gave for it",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      goodCase: [edit.status("install far", 200), edit.field("install far", "name", "public-far")],
      check: (record) => replyFits(record, "install far", { name: "public-far" }),
    }),
    rule({
      name: "reads-manifest",
      promise:
        "The skill marketplace lists the entries of a public repository that has only `.plugin/marketplace.json`",
      symptom: "The skill marketplace lacked the entries of a repository that has only `.plugin/marketplace.json`",
      severity: "high",
      status: "proposed",
      goodCase: edit.field("market by manifest", "skills", ENTRIES),
      check: (record) => replyFits(record, "market by manifest", { skills: ENTRIES.map(({ name }) => ({ name })) }),
    }),
    rule({
      name: "bears-unknown-source",
      promise:
        "The skill marketplace lists its other entries if one entry has a kind of source that the server does not know",
      symptom: "One entry with an unknown kind of source kept the skill marketplace from listing the others",
      severity: "medium",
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
