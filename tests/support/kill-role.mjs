/** A controller that kills one role, perhaps itself, at the very moment at which it announces a stage. */
import { procFile, trees } from "../../dist/controller/hosting/processes.js";
import { Configuration } from "../../dist/evidence-schema/configuration.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { run } from "../../dist/tools/run/run.js";

const [role, stage, location, out] = process.argv.slice(2);

function say(text) {
  if (!new RegExp(stage).test(text)) return;
  const family = trees(({ pid }) => pid === process.pid);
  const isRole = (pid) =>
    procFile(pid, "cmdline").startsWith(process.execPath) && procFile(pid, "cmdline").includes(`${role}.mjs`);
  const victim = role === "controller" ? process.pid : family.find(isRole);
  if (victim) console.error(`killed the ${role}`);
  if (victim) process.kill(victim, "SIGKILL");
}

await run({
  bundle: builtInBundle(),
  configuration: Configuration.parse({}),
  approver: { kind: "self" },
  only: ["WS-RESTART-001"],
  candidate: { kind: "git", location, ref: "main" },
  sandboxed: true,
  out,
  say,
  interrupt: new AbortController().signal,
});
