#!/usr/bin/env node
/** The launcher. It sets its handlers before it loads the rest, so that an early signal or error is handled too. */
const BLOCKED = 2;

// Node's own status for a crash is 1, which would read as the candidate's failure.
process.on("uncaughtException", (error) => {
  console.error("assay: internal error:", error);
  process.exit(BLOCKED);
});
// A reader that has gone away, as after `| head`, must not stop the clean-up.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

// Commands that start processes end them and seal their evidence first. A repeated signal changes nothing.
const interrupt = new AbortController();
if (["run", "prepare"].includes(process.argv[2] ?? "")) {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interrupt.abort(signal));
}

const { main } = await import("./main.ts");
const status = await main(process.argv, interrupt.signal);
// A daemon that escaped the clean-up may hold one of our pipes open, so the exit does not wait for them.
process.stdout.write("", () => process.stderr.write("", () => process.exit(status)));

export {};
