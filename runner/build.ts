/** The build's last step, after `tsc`: the built-in bundle, the JSON Schemas of the formats, and the launcher's mode. */
import { chmodSync, mkdirSync } from "node:fs";
import { z } from "zod";
import { Configuration } from "../evidence-schema/configuration.ts";
import { replaceFile } from "../evidence-schema/disk.ts";
import { Bundle } from "../evidence-schema/manifest.ts";
import { ModelCall } from "../evidence-schema/provider.ts";
import { Receipt } from "../evidence-schema/receipt.ts";
import { Entry } from "../evidence-schema/record.ts";
import { PREDICATES } from "../evidence-schema/statements.ts";
import { Ticket } from "../evidence-schema/ticket.ts";
import { pack } from "../owner/pack.ts";
import { BUILT_IN_BUNDLE, built } from "./places.ts";

replaceFile(BUILT_IN_BUNDLE, await pack(built("../contracts/agent-server")));

const formats = {
  ...PREDICATES,
  bundle: Bundle,
  configuration: Configuration,
  entry: Entry,
  "model-call": ModelCall,
  receipt: Receipt,
  ticket: Ticket,
};
mkdirSync(built("schemas"), { recursive: true });
for (const [name, format] of Object.entries(formats)) {
  replaceFile(built(`schemas/${name}.json`), `${JSON.stringify(z.toJSONSchema(format, { io: "input" }), null, 2)}\n`);
}

chmodSync(built("bin/assay.js"), 0o755);
