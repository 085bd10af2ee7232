/** The build's last step, after `tsc`: the built-in bundle, the programs that a run starts, and the JSON Schemas. */
import { chmodSync, cpSync, mkdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { relative } from "node:path";
import { build, type Plugin } from "esbuild";
import * as z from "zod";
import { Configuration } from "../evidence-schema/configuration.ts";
import { Bundle } from "../evidence-schema/manifest.ts";
import { ModelCall, Visit } from "../evidence-schema/provider.ts";
import { Qualification } from "../evidence-schema/qualification.ts";
import { Receipt } from "../evidence-schema/receipt.ts";
import { Entry } from "../evidence-schema/record.ts";
import { PREDICATES } from "../evidence-schema/statements.ts";
import { Ticket } from "../evidence-schema/ticket.ts";
import { compile, pack } from "../owner/pack.ts";
import { replaceFile } from "../platform/files.ts";
import { BUILT_IN_BUNDLE, built } from "../platform/places.ts";
import { Status } from "../service/api/formats.ts";
import { ONE_FILE } from "../tools/contract/folder.ts";

replaceFile(BUILT_IN_BUNDLE, await pack(built("../contracts/agent-server")));

// As one file each, they start in two thirds of the time, and the reference server's digest covers all that it loads.
await build({
  absWorkingDir: built(".."),
  entryPoints: {
    provider: "provider-stub/main.ts",
    verifier: "verifier/main.ts",
    judge: "tools/judge/judge-main.ts",
    follower: "tools/judge/follower-main.ts",
    signer: "tools/judge/signer-main.ts",
    relay: "controller/sandbox/relay.ts",
    automation: "automation/main.ts",
    "reference/main": "contracts/agent-server/reference/main.ts",
  },
  outdir: built("programs"),
  outExtension: { ".js": ".mjs" },
  // The provider loads it only for a scenario with such a peer.
  external: ["@modelcontextprotocol/server"],
  ...ONE_FILE,
});

cpSync(built("../tools/repro/python"), built("programs/repro"), { recursive: true });

const { code } = await compile(realpathSync(built("../contracts/agent-server")), "./explore/index.ts");
replaceFile(built("programs/explore.js"), code);

await build({
  absWorkingDir: built(".."),
  entryPoints: ["reports/page/main.ts", "reports/page/style.css"],
  outdir: built("reports/page"),
  bundle: true,
});

/** Code that finds a file beside itself must go on looking beside its compiled source. */
const sameHome: Plugin = {
  name: "same-home",
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const own = `new URL("../../${relative(built(".."), path)}", import.meta.url)`;
      return { contents: readFileSync(path, "utf8").replaceAll("import.meta.url", own), loader: "ts" };
    }),
};

// Loading hundreds of small files would double the time that a command takes to start. Each still loads only its own parts.
rmSync(built("programs/commands"), { recursive: true, force: true });
await build({
  ...ONE_FILE,
  absWorkingDir: built(".."),
  entryPoints: ["bin/main.ts", "service/worker.ts"],
  entryNames: "[name]",
  outdir: built("programs/commands"),
  splitting: true,
  external: ["esbuild", "@modelcontextprotocol/server"],
  plugins: [sameHome],
});

const formats = {
  ...PREDICATES,
  bundle: Bundle,
  configuration: Configuration,
  entry: Entry,
  "model-call": ModelCall,
  qualification: Qualification,
  receipt: Receipt,
  visit: Visit,
  status: Status,
  ticket: Ticket,
};
mkdirSync(built("schemas"), { recursive: true });
for (const [name, format] of Object.entries(formats)) {
  replaceFile(built(`schemas/${name}.json`), `${JSON.stringify(z.toJSONSchema(format, { io: "input" }), null, 2)}\n`);
}

chmodSync(built("bin/assay.js"), 0o755);
