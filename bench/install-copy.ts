/** A copy of the real server's install, which a measure may change, and runs of the contract on that copy. */
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { removeTree } from "../controller/state/remove.ts";
import { Verdict } from "../evidence-schema/verdict.ts";
import { built } from "../platform/places.ts";
import { assay, scratch } from "./bench.ts";
import { unconfinedInstall } from "./starts.ts";

export const RELEASE = "1.58.2";
const SITE_PACKAGES = "lib/python3.12/site-packages";
const PACKAGE = `${SITE_PACKAGES}/openhands/agent_server`;

/** A statement in a function of the server's package. The lines are those of its head, if it has a body. */
const Statement = z.object({
  id: z.string(),
  file: z.string(),
  firstLine: z.int(),
  lastLine: z.int(),
  /** What its mutant does to it. Null if it has no mutant. */
  change: z.enum(["drop", "turn round"]).nullable(),
  text: z.string(),
});
export type Statement = z.infer<typeof Statement>;

export class InstallCopy {
  private constructor(
    private readonly original: string,
    private readonly folder: string,
  ) {}

  static async make(): Promise<InstallCopy> {
    const folder = await unconfinedInstall(RELEASE);
    const copy = scratch();
    execFileSync("cp", ["-a", folder, copy]);
    return new InstallCopy(folder, copy);
  }

  statements(): Statement[] {
    return z.array(Statement).parse(JSON.parse(this.python("list", join(this.original, PACKAGE))));
  }

  /** Undoes all earlier mutants. */
  mutate(mutants: readonly Statement[]): void {
    this.python("mutate", join(this.original, PACKAGE), join(this.folder, PACKAGE), ...mutants.map(({ id }) => id));
  }

  /** `file` is a path among the installed packages. */
  replace(file: string, old: string, by: string): void {
    const path = join(this.folder, SITE_PACKAGES, file);
    const text = readFileSync(path, "utf8");
    if (!text.includes(old)) throw new Error(`${file} does not have ${old}`);
    writeFileSync(path, text.replaceAll(old, by));
  }

  addPackage(name: string, version: string): void {
    const folder = join(this.folder, SITE_PACKAGES, `${name}-${version}.dist-info`);
    mkdirSync(folder);
    writeFileSync(join(folder, "METADATA"), `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n`);
  }

  /** While `work` lasts, the server's log has the times at which each line of the package runs. */
  async traced<T>(work: () => Promise<T>): Promise<T> {
    const hook = join(this.folder, SITE_PACKAGES, "sitecustomize.py");
    copyFileSync(built("../bench/python/sitecustomize.py"), hook);
    return work().finally(() => rmSync(hook));
  }

  /** Gives the verdict, whatever it is. Each run has a state folder of its own, and only `out` outlasts the run. */
  async play(flags: readonly string[], out?: string): Promise<Verdict> {
    const home = scratch();
    const args = ["run", "--venv", this.folder, ...flags, "--json", "--out", out ?? join(home, "out")];
    const { stdout } = await assay(args, { statuses: [0, 1, 2], env: { ASSAY_HOME: join(home, "state") } });
    await removeTree(home);
    return Verdict.parse(JSON.parse(stdout));
  }

  private python(...args: string[]): string {
    const script = built("../bench/python/statements.py");
    return execFileSync(join(this.folder, "bin/python"), ["-B", script, ...args], {
      encoding: "utf8",
      maxBuffer: 2 ** 26,
    });
  }
}
