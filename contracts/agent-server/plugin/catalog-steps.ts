/** The steps of PLUGIN-CATALOG-001. */
import { type Stage, shape } from "../../kit/index.ts";
import { get, post, shellIn, workspaceOf } from "../client.ts";
import { writeFiles } from "../files.ts";
import { commitAll, type Files, marketplaceJson, pluginFiles, replaceFiles, skillFiles, under } from "./sources.ts";
import { PLUGIN, SKILL, Store } from "./store.ts";

/** The profile sends git here in place of GitHub. */
const GITHUB = "{{storage}}/github";
const PUBLIC = `${GITHUB}/OpenHands/extensions`;
export const ELSEWHERE = { source: "github", repo: "made-up/more", ref: "main", path: "plugins/public-far" };

export const ENTRIES = [
  { name: "public-listed", description: "A skill", source: "./skills/public-listed" },
  { name: "public-shadowed", source: "./skills/public-shadowed" },
  { name: "public-near", description: "A plugin", source: "./plugins/public-near" },
  { name: "public-far", source: ELSEWHERE },
];
export const STANDALONE = [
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

export const Market = shape("marketplace", {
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

export async function driveCatalog(stage: Stage): Promise<void> {
  await publish(stage, "sync manifest", { ".plugin/marketplace.json": marketplaceJson(ENTRIES) });
  await stage.request("market by manifest", get("/api/skills/marketplace"));
  await publish(stage, "sync garbled", { "marketplaces/default.json": "{" });
  for (const route of ["skills", "plugins"]) await stage.request(`garbled ${route}`, get(`/api/${route}/marketplace`));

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
}
