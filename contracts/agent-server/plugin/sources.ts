/** The files of skills, plugins and marketplaces, and the repositories that hold them. */
import { type Observed, type Stage, unobserved } from "../../kit/index.ts";
import { shellIn, workspaceOf } from "../client.ts";
import { writeFiles } from "../files.ts";
import { mark } from "./checks.ts";

export type Files = Readonly<Record<string, string>>;

export function under(folder: string, files: Files): Files {
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
}

/** A skill that the word `use-NAME` triggers. Its text is the mark `NAME EDITION`. */
export function skillFiles(name: string, edition: string): Files {
  const head = `name: ${name}\ndescription: Edition ${edition}\ntriggers: [use-${name}]`;
  return { "SKILL.md": `---\n${head}\n---\n${mark(`${name} ${edition}`)}` };
}

/** A plugin with one such skill, of the same name, and the command `go`. */
export function pluginFiles(name: string, edition: string): Files {
  return {
    ".plugin/plugin.json": JSON.stringify({ name, version: "2.5.0", description: `Edition ${edition}` }),
    "commands/go.md": `---\ndescription: Go\n---\n${mark(`${name} command`)}`,
    ...under(`skills/${name}`, skillFiles(name, edition)),
  };
}

/** How the server lists the contents of `pluginFiles`. */
export function pluginContents(name: string, edition: string): object {
  return {
    skills: [
      { name, description: `Edition ${edition}` },
      { name: `${name}:go`, description: "Go" },
    ],
    files: Object.keys(pluginFiles(name, edition)),
  };
}

export function marketplaceJson(plugins: readonly object[], skills: readonly object[] = []): string {
  return JSON.stringify({ name: "made-up", owner: { name: "Nobody" }, plugins, skills });
}

/** Makes the folder a repository, if it is none yet, and commits all that is in it. */
export async function commitAll(stage: Stage, folder: string): Promise<void> {
  const commit = "git -c user.name=Nobody -c user.email=nobody@example.invalid commit -q --allow-empty -m Change";
  await shellIn(stage, folder, `git init -q -b main && git add -A && ${commit}`);
}

export async function replaceFiles(stage: Stage, folder: string, files: Files): Promise<void> {
  await shellIn(stage, folder, "find . -mindepth 1 -maxdepth 1 ! -name .git -exec rm -r {} +");
  await writeFiles(stage, folder, files);
}

/** Reads the commit of each branch and tag of a git peer, for `commitOf`. */
export async function readRefs(stage: Stage, url: string): Promise<string> {
  const folder = workspaceOf(stage, "refs");
  await shellIn(stage, folder, `git ls-remote '${url}' > refs`);
  return (await stage.file("refs", `${folder}/refs`)) ?? "";
}

export function commitIn(refs: string, ref: string): string | undefined {
  return new RegExp(`(\\w+)\\trefs/\\w+/${ref}\\n`).exec(refs)?.[1];
}

export function commitOf(record: Observed, ref: string): string {
  return commitIn(record.found("refs").value ?? "", ref) ?? unobserved(`the commit of ${ref}`);
}

/** A peer's address with a user and a password. A placeholder has no room for them, so the shell takes the address apart. */
export async function withPassword(stage: Stage, url: string, password: string): Promise<string> {
  const folder = workspaceOf(stage, "address");
  await shellIn(stage, folder, `url='${url}'; printf %s "\${url#http://}" > address`);
  return `http://ann:${password}@${await stage.file("address", `${folder}/address`)}`;
}
