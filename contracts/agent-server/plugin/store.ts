/** The routes that install skills and those that install plugins are alike, so one scenario can serve for both. */
import { type Observed, type Reply, type Seen, type Stage, shape } from "../../kit/index.ts";
import { get, post, remove } from "../client.ts";
import { type Files, pluginContents, pluginFiles, skillFiles } from "./sources.ts";

/**
 * Each start of a conversation rewrites the list of what is installed, with no lock, and could undo a change to it.
 * So a scenario that installs has the server to itself.
 */
export const INSTALLING = { profile: "own-settings", alone: true } as const;

export interface Kind {
  readonly noun: "skill" | "plugin";
  files(name: string, edition: string): Files;
  /** What a reply about an installed one has, beside the fields of both kinds. */
  details(name: string, edition: string): object;
  /** The file that names it. */
  readonly manifest: string;
  /** A text of that file that cannot be read. */
  readonly garbled: string;
}

export const SKILL: Kind = {
  noun: "skill",
  files: skillFiles,
  details: () => ({ version: "1.0.0" }),
  manifest: "SKILL.md",
  garbled: "---\nname: [\n---\n",
};

export const PLUGIN: Kind = {
  noun: "plugin",
  files: pluginFiles,
  details: (name, edition) => ({ version: "2.5.0", ...pluginContents(name, edition) }),
  manifest: ".plugin/plugin.json",
  garbled: "{",
};

const Installed = shape("installed skill or plugin", { install_path: "string" });

export class Store {
  private readonly route: string;

  constructor(
    private readonly stage: Stage,
    private readonly kind: Kind,
  ) {
    this.route = `/api/${kind.noun}s`;
  }

  /** Gives the folder of the installed copy. A refusal stops the scenario. */
  async install(label: string, body: object): Promise<string> {
    return (await this.stage.json(label, post(`${this.route}/install`, body), 200, Installed)).value.install_path;
  }

  tryInstall(label: string, body: object): Promise<Reply> {
    return this.stage.request(label, post(`${this.route}/install`, body));
  }

  list(label: string): Promise<Reply> {
    return this.stage.request(label, get(`${this.route}/installed`));
  }

  /** What a conversation would load. */
  listAvailable(label: string): Promise<Reply> {
    return this.stage.request(label, post(this.route, { load_public: false }));
  }

  read(label: string, name: string): Promise<Reply> {
    return this.stage.request(label, get(`${this.route}/installed/${name}`));
  }

  enable(label: string, name: string, enabled: boolean): Promise<Reply> {
    return this.stage.request(label, post(`${this.route}/installed/${name}`, { enabled }, "PATCH"));
  }

  refresh(label: string, name: string): Promise<Reply> {
    return this.stage.request(label, post(`${this.route}/installed/${name}/refresh`));
  }

  uninstall(label: string, name: string): Promise<Reply> {
    return this.stage.request(label, remove(`${this.route}/installed/${name}`));
  }

  async uninstallAll(names: readonly string[]): Promise<void> {
    for (const name of names) await this.uninstall("clean up", name);
  }

  /** Has the controller read the manifest of the installed copy in this folder. */
  async readManifest(label: string, folder: string): Promise<void> {
    await this.stage.file(label, `${folder}/${this.kind.manifest}`);
  }
}

export function manifestOf(kind: Kind, name: string, edition: string): string {
  return kind.files(name, edition)[kind.manifest] ?? "";
}

const Named = shape("skill or plugin", { name: "string" });
const Listing = shape("list of skills or plugins", { "skills?": [Named], "plugins?": [Named] });

/** The items of a list of skills or plugins whose names begin with the scenario's prefix, sorted by name. */
export function listed(record: Observed, label: string, prefix: string): Seen<{ name: string }[]> {
  const { value, at } = record.body(label, Listing);
  const own = (value.skills ?? value.plugins ?? []).filter(({ name }) => name.startsWith(prefix));
  return { value: own.sort((a, b) => (a.name < b.name ? -1 : 1)), at };
}

export function listedNames(record: Observed, label: string, prefix: string): Seen<string[]> {
  const { value, at } = listed(record, label, prefix);
  return { value: value.map(({ name }) => name), at };
}
