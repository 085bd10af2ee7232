/** A controller of a failing run. It is killed when it says the given words, or else between its seal and the verdict. */

import { Configuration } from "../../dist/evidence-schema/configuration.js";
import { LOOPBACK } from "../../dist/platform/address.js";
import { builtInBundle, storeBundle } from "../../dist/platform/bundle-store.js";
import { REFERENCE } from "../../dist/platform/places.js";
import { selfApprove } from "../../dist/tools/run/approval.js";
import { roleProcesses } from "../../dist/tools/run/roles.js";
import { run } from "../../dist/tools/run/run.js";

const [moment] = process.argv.slice(2);
const die = () => process.kill(process.pid, "SIGKILL");

storeBundle(builtInBundle());
const authority = await selfApprove(builtInBundle(), Configuration.parse({}), { only: ["LEGACY-EVENTS-001"] });
await run({
  authority,
  candidate: { kind: "reference", folder: REFERENCE, faults: ["legacy-reordered"] },
  sandboxed: false,
  out: null,
  roles: { ...roleProcesses(authority, LOOPBACK, true), judge: die },
  say: (text) => text.startsWith(moment) && die(),
  interrupt: new AbortController().signal,
});
