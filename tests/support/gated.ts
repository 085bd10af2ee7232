/** A deployment that gates a small repository, whose server is the reference server. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { ServiceClient } from "../../dist/service/api/client.js";
import { deployment, until } from "./deployment.ts";
import { git, referenceScript, tinyRepository } from "./repositories.ts";
import { smallBundle } from "./runs.ts";

const SCRIPT = "openhands-agent-server/script.py";
export const RULE = "LEGACY-EVENTS-001/resends-history";
export const bundle = smallBundle(["LEGACY-EVENTS-001"]);

/** The settings lie apart, so that git merges them. `A` and `B` break the server only together. */
const script = `${["A", "B", "BROKEN", "TWICE", "NAP"].map((name) => `${name} = 0\n#\n#\n`).join("")}import sys, time
if "--port" in sys.argv: time.sleep(NAP)
${referenceScript('["legacy-drops-event"] if BROKEN or A and B else ["legacy-repeats-event"] if TWICE else []')}`;

export async function gated(...serveFlags) {
  const { root } = await tinyRepository(script);
  const it = await deployment(root, bundle);
  const flags = ["--gate", "--github-token", it.hub.tokenFile, "--github-api", it.hub.url, "--verify-here"];
  const client = new ServiceClient(it.url, it.token("operator"));
  const checks = (sha) => it.hub.on(sha, "assay gate");
  const check = (sha) => checks(sha).at(-1);
  const state = (sha) => check(sha) && (check(sha).conclusion ?? check(sha).output.title);
  return {
    ...{ ...it, root, client, checks, check, state },
    serve: () => it.serve(...flags, ...serveFlags),
    main: () => git(root, "rev-parse", "main"),
    /** The server's source on main, with these settings. */
    set: (values) => ({
      [SCRIPT]: readFileSync(join(root, SCRIPT), "utf8").replace(/^(\w+) = \d+$/gm, (line, name) =>
        name in values ? `${name} = ${values[name]}` : line,
      ),
    }),
    becomes: (sha, expected) => until(() => state(sha), 90).toBe(expected),
    says: (sha, text) => until(() => check(sha)?.output.summary, 90).toContain(text),
    runsOf: async (sha) =>
      (await it.operate("runs", "--json")).json.runs.filter(({ asked }) => asked.startsWith(`git ${sha}`)),
    daily: async () => (await it.operate("queue", "--wait", ...it.trust, "--json")).json,
    owned: (name) => join(it.owner.cwd, name),
    async close() {
      await it.close();
      expect(it.hub.refused).toEqual([]);
    },
  };
}
