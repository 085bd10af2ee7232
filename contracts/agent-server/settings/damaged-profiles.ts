import { all, type Edit, each, edit, type Finding, type Observed, rule, type Scenario } from "../../kit/index.ts";
import { get, remove } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { commandsRan, namesAre, repliesAre } from "./replies.ts";
import { AGENT_PROFILES, inStores, LLM_PROFILES, META_PROFILES, saveAgent, saveLlm, saveMeta, send } from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

/** Each kind of profile has one file for each profile, in a folder of its own. */
const KINDS = [
  { folder: "profiles", route: LLM_PROFILES, list: "profiles", save: saveLlm },
  { folder: "agent-profiles", route: AGENT_PROFILES, list: "profiles", save: saveAgent },
  { folder: "meta-profiles", route: META_PROFILES, list: "meta_profiles", save: saveMeta },
] as const;

/** What the damaged file holds, as formats for `printf`. */
const DAMAGE = {
  cut: '{"model": "open',
  bytes: "\\377\\376",
  types: '{"model": 5, "revision": "x", "classifier_model": 5}',
};
type Damage = keyof typeof DAMAGE;

function listsGoodProfiles(record: Observed, damage: Damage): Finding {
  return all(commandsRan(record, damage), () =>
    each(KINDS, ({ folder, list }) => namesAre(record, `${damage}: list ${folder}`, list, ["kept-good"])),
  );
}

function goodLists(damage: Damage): Edit[] {
  const good = [{ name: "kept-good" }];
  const label = `${damage}: list *`;
  return [edit.status(label, 200), edit.text(label, JSON.stringify({ profiles: good, meta_profiles: good }))];
}

export const damagedProfiles: Scenario = storeScenario({
  id: "SETTINGS-DAMAGE-002",
  title: "A damaged profile costs only itself",
  scope:
    "One damaged file beside a good one, for each kind of profile. Whether the damaged one is listed is left open.",
  stores: ["agents", "llms", "metas"],

  async drive(stage) {
    for (const { folder, save } of KINDS) await stage.request(`save in ${folder}`, save("kept-good"));
    for (const [damage, text] of Object.entries(DAMAGE)) {
      await stage.request(damage, inStores(...KINDS.map(({ folder }) => `printf '${text}' > ${folder}/damaged.json`)));
      for (const { folder, route } of KINDS) {
        await send(stage, {
          [`${damage}: list ${folder}`]: get(route),
          [`${damage}: read in ${folder}`]: get(`${route}/damaged`),
        });
      }
    }
    for (const { folder, route } of KINDS) {
      await send(stage, {
        [`delete in ${folder}`]: remove(`${route}/damaged`),
        [`deleted in ${folder}`]: get(`${route}/damaged`),
      });
    }
  },

  rules: [
    noServerError("bytes: list", "types: list"),
    rule({
      name: "lists-beside-cut",
      promise: "Profiles of each kind are listed even if another profile's file is cut short",
      symptom: "One profile's file that was cut short kept the other profiles from being listed",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("cut: list agent-profiles", 500)],
      check: (record) => listsGoodProfiles(record, "cut"),
    }),
    rule({
      name: "lists-beside-bytes",
      promise: "Profiles of each kind are listed even if another profile's file is not UTF-8",
      symptom: "One profile's file that was not UTF-8 kept the other profiles from being listed",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      goodCase: goodLists("bytes"),
      check: (record) => listsGoodProfiles(record, "bytes"),
    }),
    rule({
      name: "lists-beside-types",
      promise: "Profiles of each kind are listed even if another profile's file has a field of the wrong type",
      symptom: "One profile's file with a field of the wrong type kept the other profiles from being listed",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      goodCase: goodLists("types"),
      check: (record) => listsGoodProfiles(record, "types"),
    }),
    rule({
      name: "reported-and-deletable",
      promise: "A damaged profile of each kind gets 400 when it is read, and can be deleted",
      symptom: "A damaged profile did not get 400 when it was read, or could not be deleted",
      severity: "medium",
      wrongCases: [edit.status("cut: read in profiles", 404), edit.status("deleted in meta-profiles", 400)],
      check: (record) =>
        all(commandsRan(record, "cut"), () =>
          each(KINDS, ({ folder }) =>
            repliesAre(record, {
              ...Object.fromEntries(Object.keys(DAMAGE).map((damage) => [`${damage}: read in ${folder}`, 400])),
              [`delete in ${folder}`]: { name: "damaged" },
              [`deleted in ${folder}`]: 404,
            }),
          ),
        ),
    }),
  ],
});
