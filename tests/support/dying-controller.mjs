/** A controller of a failing run. It is killed when it says the given words, or else between its seal and the verdict. */

import { Configuration } from "../../dist/evidence-schema/configuration.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { REFERENCE } from "../../dist/platform/places.js";
import { roleProcesses } from "../../dist/tools/run/roles.js";
import { run } from "../../dist/tools/run/run.js";

const [moment] = process.argv.slice(2);
const die = () => process.kill(process.pid, "SIGKILL");

const request = {
  bundle: builtInBundle(),
  configuration: Configuration.parse({}),
  approver: { kind: "self" },
  only: ["LEGACY-EVENTS-001"],
  candidate: { kind: "reference", folder: REFERENCE, faults: ["legacy-reordered"] },
  sandboxed: false,
  out: null,
  say: (text) => text.startsWith(moment) && die(),
  interrupt: new AbortController().signal,
};
await run(request, { ...roleProcesses(request), judge: die });
