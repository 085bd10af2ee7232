/** Lays out files for a scenario, through the server's own shell. */
import type { Stage } from "../kit/index.ts";
import { shellIn } from "./client.ts";

export function shellQuoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** `files` has each text by its path in the folder. A text that begins with `#!` becomes a program. */
export async function writeFiles(stage: Stage, folder: string, files: Readonly<Record<string, string>>): Promise<void> {
  const commands = Object.entries(files).flatMap(([name, text]) => {
    const path = shellQuoted(`./${name}`);
    const written = [`mkdir -p "$(dirname ${path})"`, `printf %s ${shellQuoted(text)} > ${path}`];
    return text.startsWith("#!") ? [...written, `chmod +x ${path}`] : written;
  });
  await shellIn(stage, folder, commands.join(" && "));
}
