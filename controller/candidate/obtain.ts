/** Turns what the user named into measured files and a way to start them. */
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import type { Run } from "../run.ts";
import type { Artifact } from "./artifact.ts";
import { measure } from "./measure.ts";
import { release } from "./release.ts";

async function reference(run: Run, folder: string, faults: readonly string[]): Promise<Artifact> {
  const revision = faults.length > 0 ? `with ${faults.join(", ")}` : "server";
  const candidate = { kind: "reference" as const, revision, artifact: await measure(folder, run.signal) };
  return { candidate, argv: [process.execPath, join(folder, "main.js"), ...faults] };
}

async function venv(run: Run, folder: string): Promise<Artifact> {
  const python = join(folder, "bin/python");
  if (!existsSync(python)) throw new Blocked("candidate-absent", `${folder} is no environment: it has no bin/python.`);
  const artifact = await run.stage(
    "fetch",
    `Measuring ${folder}`,
    () => measure(realpathSync(folder), run.signal),
    true,
  );
  const argv = [python, ...run.plan.manifest.launch.python.args];
  return { candidate: { kind: "venv", revision: folder, artifact }, argv, warm: true };
}

/** Nobody can say all that a command will load. Its digest covers its text and the files that it names. */
function command(text: string, cwd: string): Artifact {
  const words = text.match(/(?<=")[^"]+(?=")|(?<=')[^']+(?=')|[^\s"'=;&|<>()]+/g) ?? [];
  const files = words.map((word) => resolve(cwd, word)).filter((path) => existsSync(path) && statSync(path).isFile());
  const artifact = sha256(JSON.stringify([text, ...files.map((path) => sha256(readFileSync(path)))]));
  const argv = ["/bin/sh", "-c", text.replace(/\{\{port\}\}|\{port\}/g, "{{port}}")];
  return { candidate: { kind: "command", revision: text, artifact }, argv, cwd };
}

export async function obtain(run: Run): Promise<Artifact> {
  const spec = run.plan.candidate;
  switch (spec.kind) {
    case "reference":
      return reference(run, spec.folder, spec.faults);
    case "release":
      return release(run, spec.version);
    case "venv":
      return venv(run, spec.folder);
    case "command":
      return command(spec.command, spec.cwd);
    case "url":
      return { candidate: { kind: "url", revision: spec.url, artifact: null }, argv: [] };
  }
}
