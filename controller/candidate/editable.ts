/** An editable install leaves a package's source outside the Python environment, where a sandbox does not show it. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import * as z from "zod";

export interface EditablePackage {
  /** As `normalName` gives it. */
  readonly name: string;
  /** The folder of its source. */
  readonly source: string;
}

/** What pip and uv write into `direct_url.json` for an editable install (PEP 610). */
const EditableUrl = z.object({ url: z.string(), dir_info: z.object({ editable: z.literal(true) }) });

/** Python takes `Agent_Server` and `agent-server` for the same package. */
export function normalName(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, "-");
}

function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}

/** Undefined for any other kind of install. Most have no such file. */
function editableSource(distInfo: string): string | undefined {
  try {
    const { url } = EditableUrl.parse(JSON.parse(readFileSync(join(distInfo, "direct_url.json"), "utf8")));
    return fileURLToPath(url);
  } catch {
    return undefined;
  }
}

export function editablePackages(venv: string): EditablePackage[] {
  const packages: EditablePackage[] = [];
  for (const python of namesIn(join(venv, "lib"))) {
    const sitePackages = join(venv, "lib", python, "site-packages");
    for (const entry of namesIn(sitePackages)) {
      const name = /^(.+)-[^-]+\.dist-info$/.exec(entry)?.[1];
      if (!name) continue;
      const source = editableSource(join(sitePackages, entry));
      if (source) packages.push({ name: normalName(name), source });
    }
  }
  return packages;
}
