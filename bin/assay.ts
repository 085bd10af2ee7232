#!/usr/bin/env node
/** The launcher. It sets its handlers before it loads the rest, so that an early signal or error is handled too. */
import { setFlagsFromString } from "node:v8";

const BLOCKED = 2;

// On a large machine V8 lets the heap grow to four times what is in use before it collects.
setFlagsFromString("--heap-growing-percent=60");

// Commands that start processes end them and seal their evidence first. A repeated signal changes nothing.
const conducts = ["run", "prepare", "build", "qualify", "bisect", "explore", "serve"].includes(process.argv[2] ?? "");
const interrupt = new AbortController();

// Node's own status for a crash is 1, which would read as the candidate's failure.
process.on("uncaughtException", (error) => {
  console.error("assay: internal error:", error);
  if (conducts && !interrupt.signal.aborted) interrupt.abort(error);
  else process.exit(BLOCKED);
});

// Output that cannot be written must not stop the clean-up. A reader that has gone away, as after `| head`, is no error.
let outputLost = false;
process.stderr.on("error", () => {});
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  outputLost ||= error.code !== "EPIPE";
});

if (conducts) {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interrupt.abort(signal));
}

const bundled = new URL("../programs/commands/main.js", import.meta.url);
const { main }: typeof import("./main.ts") = await import(bundled.href);
const status = await main(process.argv, interrupt.signal);
// A daemon that escaped the clean-up may hold one of our pipes open, so the exit does not wait for them.
process.stdout.write("", () =>
  process.stderr.write("", () => setImmediate(() => process.exit(outputLost ? BLOCKED : status))),
);
