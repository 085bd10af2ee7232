import { all, edit, rule, type Scenario } from "../../kit/index.ts";
import { get } from "../client.ts";
import { Apps, extensionScenario, INSTALLED } from "./apps.ts";
import { listIs } from "./listing.ts";

const ROLES = ["one", "two", "three"];
const READERS = Array.from({ length: 12 }, (_, index) => `list ${index}`);
const ROUNDS = 3;

export const overlappingLists: Scenario = extensionScenario({
  id: "PLUGIN-EXTENSION-004",
  title: "Clients that list the extensions at the same time change nothing",
  scope:
    "Three enabled extensions, and three rounds of twelve overlapping reads. A race: a pass does not show its absence.",

  async drive(stage) {
    const apps = new Apps(stage);
    await apps.layOut(Object.fromEntries(ROLES.map((role) => [role, apps.plainPackage(role)])));
    for (const role of ROLES) {
      await apps.install(role);
      await apps.enable(`enable ${role}`, role);
    }
    await stage.request("before", get(INSTALLED));
    for (let round = 0; round < ROUNDS; round += 1) {
      await Promise.all(READERS.map((label) => stage.request(`${label} of round ${round}`, get(INSTALLED))));
    }
    await stage.request("afterwards", get(INSTALLED));
    await apps.uninstall(...ROLES);
  },

  rules: [
    rule({
      name: "stay-enabled",
      promise: "Enabled extensions stay enabled when several clients list them at the same time",
      symptom: "An enabled extension became disabled when several clients listed the extensions at the same time",
      severity: "high",
      status: "proposed",
      race: true,
      goodCase: edit.field("afterwards", "canvas_extensions.*.enabled", true),
      wrongCases: [edit.field("afterwards", "canvas_extensions.*.enabled", false)],
      check(record) {
        const enabled = Object.fromEntries(ROLES.map((role) => [role, { enabled: true }]));
        return all(listIs(record, "before", enabled), () => listIs(record, "afterwards", enabled));
      },
    }),
  ],
});
