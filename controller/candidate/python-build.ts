/** Has uv make a Python environment, and measures it. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import type { Source } from "../../evidence-schema/candidate.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { lastWords, Tail } from "../hosting/tail.ts";
import type { Run } from "../run.ts";
import { removeTree } from "../state/remove.ts";
import { bareWorkshop, confinedWorkshop, type Workshop } from "./build-environment.ts";
import { type Build, draftOf } from "./builds.ts";
import { measure } from "./measure.ts";
import type { Toolchain } from "./uv.ts";

export interface Order {
  /** Tells a run's builds apart. */
  readonly name: string;
  readonly source: Source;
  readonly packages: readonly string[];
  writeSource?: ((folder: string) => Promise<void>) | undefined;
}

function steps({ source, packages }: Order, { venv, python }: Workshop): string[][] {
  const install =
    source.kind === "release"
      ? [
          "pip",
          "install",
          "--python",
          venv,
          "--exclude-newer",
          source.cutOff,
          ...packages.map((name) => `${name}==${source.version}`),
        ]
      : [
          "sync",
          "--python",
          python,
          "--frozen",
          "--no-dev",
          "--no-editable",
          ...packages.flatMap((name) => ["--package", name]),
        ];
  return [
    ["venv", "--no-project", "--relocatable", "--allow-existing", "--python", python, venv],
    [...install, "--compile-bytecode", "--link-mode=copy"],
  ];
}

/** A new folder for one build. It goes when the run does. */
export function newDraft(run: Run, name: string): string {
  const drafts = draftOf(run.plan.cache, run.id);
  run.defer("clean-up", () => removeTree(drafts));
  mkdirSync(join(drafts, name), { recursive: true });
  return join(drafts, name);
}

/** Gives the build, and the folder in which it lies. */
export async function make(run: Run, toolchain: Toolchain, order: Order): Promise<[Build, string]> {
  const { sandboxed, configuration } = run.plan;
  const draft = newDraft(run, order.name);
  const bench = { venv: join(draft, "venv"), work: join(draft, "work"), log: new Tail(configuration.limits.log) };
  run.defer("export", () => run.evidence.append(FILES.buildLog, bench.log.bytes()));
  for (const folder of [bench.venv, join(bench.work, "source")]) mkdirSync(folder, { recursive: true });
  await order.writeSource?.(join(bench.work, "source"));

  const workshop = sandboxed ? await confinedWorkshop(run, toolchain, bench) : bareWorkshop(run, toolchain, bench);
  let status = 0;
  for (const args of steps(order, workshop)) status ||= await workshop.uv(args);
  await workshop.close();
  if (status !== 0)
    throw new Blocked("build-failed", `uv ended with status ${status}: ${lastWords(String(bench.log.bytes()), 6)}`);
  const artifact = await measure(bench.venv, run.signal);
  return [
    { source: order.source, artifact, builtAt: new Date().toISOString(), python: toolchain.version, sandboxed },
    bench.venv,
  ];
}
