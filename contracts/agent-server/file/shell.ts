/** Lays out a scenario's folder, and looks at it, through the server's shell. */
import { broken, clip, either, type Observed, type Seen, type Stage, shape } from "../../kit/index.ts";
import { post } from "../client.ts";

const Result = shape("result of a command", {
  exit_code: "integer",
  stdout: either("string", "null"),
  stderr: either("string", "null"),
});

/** Runs the lines in the folder, which it makes if need be. A line that fails stops the scenario. */
export async function runLines(stage: Stage, label: string, folder: string, lines: readonly string[]): Promise<void> {
  const command = ["set -e", "export LC_ALL=C", `mkdir -p "${folder}"`, `cd "${folder}"`, ...lines].join("\n");
  const { value, at } = await stage.json(label, post("/api/bash/execute_bash_command", { command }), 200, Result);
  if (value.exit_code === 0) return;
  await stage.stop(broken(`the command "${label}" to succeed`, `${value.exit_code} ${clip(value.stderr ?? "")}`, at));
}

/** The lines that the command with this label printed. */
export function printedLines(record: Observed, label: string): Seen<string[]> {
  const { value, at } = record.body(label, Result);
  return { value: (value.stdout ?? "").split("\n").filter((line) => line !== ""), at };
}

/** Prints the files that still fit the pattern after 5 s. A server removes a temporary file only after its reply. */
export async function listLeftovers(stage: Stage, label: string, folder: string, pattern: string): Promise<void> {
  await runLines(stage, label, folder, [
    `for round in $(seq 50); do ls -d ${pattern} > /dev/null 2>&1 || exit 0; sleep 0.1; done`,
    `ls -d ${pattern} || true`,
  ]);
}
