/** An editable install leaves a package's source outside the Python environment, where a sandbox does not show it. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import * as z from "zod";
import { pythonPackagesIn } from "./packages.ts";

export interface EditablePackage {
  /** As `normalName` gives it. */
  readonly name: string;
  /** The folder of its source. */
  readonly source: string;
}

/** What pip and uv write into `direct_url.json` for an editable install (PEP 610). */
const EditableUrl = z.object({ url: z.string(), dir_info: z.object({ editable: z.literal(true) }) });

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
  return pythonPackagesIn(venv).flatMap(({ name, distInfo }) => {
    const source = editableSource(distInfo);
    return source ? { name, source } : [];
  });
}
