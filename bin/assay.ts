#!/usr/bin/env node
/** The launcher. It sets its handlers before it loads the rest, so that an early signal or error is handled too. */
import { setFlagsFromString } from "node:v8";

const BLOCKED = 2;

// On a large machine V8 lets the heap grow to four times what is in use before it collects.
setFlagsFromString("--heap-growing-percent=60");

// Commands that start processes end them and seal their evidence first. A repeated signal changes nothing.
const COMMANDS_WITH_CLEAN_UP = ["run", "prepare", "build", "qualify", "bisect", "explore", "serve", "workflow"];
const startsProcesses = COMMANDS_WITH_CLEAN_UP.includes(process.argv[2] ?? "");
const interrupt = new AbortController();

// By itself, Node ends with 0 when it has nothing left to do, and with 1, which reads as a failure, after a crash.
// So the status is set here, whichever way the process ends, and only a command that has finished can change it.
let status = BLOCKED;
let finished = false;
let crashed = false;
process.on("exit", () => {
  if (!finished && !crashed) console.error("assay: internal error: the command stopped before it had finished");
  process.exitCode = crashed && status === 0 ? BLOCKED : status;
});

process.on("uncaughtException", (error) => {
  crashed = true;
  console.error("assay: internal error:", error);
  if (startsProcesses && !interrupt.signal.aborted) interrupt.abort(error);
  else process.exit();
});

// Node answers SIGUSR1 by opening its debugger, through which a bundle's code in another process could read a key.
process.on("SIGUSR1", () => {});

// Output that cannot be written must not stop the clean-up. A reader that has gone away, as after `| head`, is no error.
let outputLost = false;
process.stderr.on("error", () => {});
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") outputLost = true;
});

if (startsProcesses) {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interrupt.abort(signal));
}

const bundled = new URL("../programs/commands/main.js", import.meta.url);
const { main }: typeof import("./main.ts") = await import(bundled.href);
const commandStatus = await main(process.argv, interrupt.signal);
// A daemon that escaped the clean-up may hold one of our pipes open, so the exit does not wait for them.
function finish(): void {
  finished = true;
  status = outputLost ? BLOCKED : commandStatus;
  process.exit();
}
process.stdout.write("", () => process.stderr.write("", () => setImmediate(finish)));
