/** Lists the packages that are installed in a candidate's folder. None of the candidate's code runs for that. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { readPlainFile } from "../../evidence-schema/evidence.ts";
import { INSIDE, type Mount } from "../sandbox/policy.ts";

/** The list goes into the binding, which must stay small whatever a candidate's build has installed. */
const MAX_PACKAGES = 2000;
const MAX_LENGTH = 100;
const MAX_LOCK_BYTES = 2 ** 24;

const NpmLock = z.object({ packages: z.record(z.string(), z.object({ version: z.string().optional() })) });

interface Package {
  readonly name: string;
  readonly version: string;
}

/** Python takes `Agent_Server` and `agent-server` for the same package. */
export function normalName(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, "-");
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** `distInfo` is the folder with the package's metadata. */
export function pythonPackagesIn(venv: string): (Package & { readonly distInfo: string })[] {
  return namesIn(join(venv, "lib")).flatMap((python) => {
    const sitePackages = join(venv, "lib", python, "site-packages");
    return namesIn(sitePackages).flatMap((entry) => {
      const [, name, version] = /^(.+)-([^-]+)\.dist-info$/.exec(entry) ?? [];
      return name && version ? { name: normalName(name), version, distInfo: join(sitePackages, entry) } : [];
    });
  });
}

/** npm notes in this file what it has installed. A folder with no such file has no packages of npm's. */
function npmPackagesIn(folder: string): Package[] {
  try {
    const lock = readPlainFile(join(folder, "node_modules/.package-lock.json"), MAX_LOCK_BYTES);
    return Object.entries(NpmLock.parse(JSON.parse(String(lock))).packages).flatMap(([path, { version }]) =>
      version ? { name: path.replace(/^node_modules\//, ""), version } : [],
    );
  } catch {
    return [];
  }
}

/** The versions by name. Undefined for a candidate that has no folder of its own, or no packages in that folder. */
export function packagesIn(mounts: readonly Mount[]): Record<string, string> | undefined {
  const folder = mounts.find(({ to }) => to === INSIDE.artifact)?.from;
  const packages = folder ? [...pythonPackagesIn(folder), ...npmPackagesIn(folder)] : [];
  if (packages.length === 0) return undefined;
  const listed = packages.slice(0, MAX_PACKAGES);
  return Object.fromEntries(
    listed.map(({ name, version }) => [name.slice(0, MAX_LENGTH), version.slice(0, MAX_LENGTH)]),
  );
}
