import { expect, test } from "vitest";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { checkSettings } from "../../evidence-schema/settings.ts";

const manifest = {
  launch: {
    environment: { KEY: "{{session-key}}", SECRET: "made up", COLOUR: "no" },
    fixed: ["SECRET"],
    profiles: { "one-run": { RUNS: "1" }, dormant: { TOKEN: null, KEY: null }, defaults: { COLOUR: null } },
  },
  scenarios: [{ id: "SMALL-1" }, { id: "LARGE-1", needs: { message: 5 * 2 ** 20 } }],
};
const check = (settings, selected) => () => checkSettings(Configuration.parse(settings), manifest, selected);

test.for([
  [{ deadlines: { wait: "1ms" } }, "deadlines.wait is 0.001 s, and must be at least 3s"],
  [{ deadlines: { start: 1 } }, "deadlines.start is 1 s"],
  [{ limits: { message: 10 } }, "limits.message is 10 bytes, and must be at least 5M for LARGE-1"],
  [{ limits: { witness: "1K" } }, "limits.witness is 1024 bytes"],
  [{ environment: { RUNS: "10" } }, 'environment.RUNS cannot be set, since the contract\'s profile "one-run" sets it'],
  [{ environment: { TOKEN: "x" } }, '"dormant"'],
  [{ environment: { KEY: "x" } }, "assay fills it in"],
  [{ environment: { SECRET: "x" } }, "rely on its own value"],
])("%j is refused", ([settings, reason]) => {
  expect(check(settings)).toThrow(reason);
});

test("the defaults, other variables, and a limit that the selected scenarios keep within are taken", () => {
  expect(check({ environment: { COLOUR: "yes", ADDED: "x" } })).not.toThrow();
  expect(check({ limits: { message: "1M" } }, ["SMALL-1"])).not.toThrow();
});
