import { all, edit, type Rule, rule, type Scenario } from "../../kit/index.ts";
import { marker } from "../secret/markers.ts";
import { createConnection } from "./connections.ts";
import { commandsRan, repliesAre } from "./replies.ts";
import { inStores, patchAgent, putSecret, saveAgent, saveLlm, saveMeta, send } from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

const LIMIT = 50;
const KINDS = [
  { noun: "LLM profile", folder: "profiles", save: saveLlm },
  { noun: "agent profile", folder: "agent-profiles", save: saveAgent },
  { noun: "meta-profile", folder: "meta-profiles", save: saveMeta },
] as const;

/** Copies the profile "kept" until there is room for one more. That is far quicker than a request for each. */
function fill(folder: string): string {
  const copy = `printf %s "$text" > ${folder}/filler-$n.json`;
  const count = `set -- ${folder}/*.json && n=$(($# + 1))`;
  return `text=$(cat ${folder}/kept.json) && ${count} && while [ $n -lt ${LIMIT} ]; do ${copy}; n=$((n + 1)); done`;
}

function limitRule({ noun, folder }: (typeof KINDS)[number]): Rule {
  return rule({
    name: `limit-of-${folder}`,
    promise: `The server stores ${LIMIT} ${noun}s, refuses one more with 409, and still lets one be overwritten`,
    symptom: `The limit of ${LIMIT} ${noun}s was not enforced with 409, or blocked a write within the limit`,
    severity: "low",
    basis: "docs",
    wrongCases: [edit.status(`${noun} too many`, 201), edit.status(`${noun} overwritten`, 409)],
    check: (record) =>
      all(commandsRan(record, "fill"), () =>
        repliesAre(record, { [`last ${noun}`]: 201, [`${noun} too many`]: 409, [`${noun} overwritten`]: 201 }),
      ),
  });
}

export const storedFiles: Scenario = storeScenario({
  id: "SETTINGS-FILES-001",
  title: "The stores keep keys private, and keep to their limits",
  scope: "The files under ~/.openhands of a server with a storage key.",
  stores: ["agents", "llms", "metas", "connections", "secrets"],

  async drive(stage) {
    const key = marker(stage, "resting");
    const seen = "kept-in-the-clear";
    await createConnection(stage, seen, { api_key: key });
    const mcp_config = { kept: { command: "true", env: { KEY: key } } };
    await send(stage, {
      settings: patchAgent({ llm: { model: `openai/${seen}`, api_key: key }, mcp_config }),
      secret: putSecret("kept_key", key, seen),
      llm: saveLlm("kept", { model: `openai/${seen}`, api_key: key, aws_secret_access_key: key }),
      agent: saveAgent("kept"),
      meta: saveMeta("kept"),
      "files with the key": inStores("grep -rl marker-resting- . | wc -l"),
      "modes of the files": inStores(`grep -rl ${seen} . | xargs stat -c %a`),
      fill: inStores(...KINDS.map(({ folder }) => fill(folder))),
    });
    for (const { noun, save } of KINDS) {
      await send(stage, {
        [`last ${noun}`]: save("kept-last"),
        [`${noun} too many`]: save("kept-too-many"),
        [`${noun} overwritten`]: save("kept"),
      });
    }
    await stage.request("empty", inStores(`rm ${KINDS.map(({ folder }) => `${folder}/filler-*`).join(" ")}`));
  },

  rules: [
    rule({
      name: "private-at-rest",
      promise:
        "The files of settings, secrets, LLM profiles and connections have no plain key, and only their owner can read them",
      symptom: "A stored file of settings, secrets, profiles or connections had a plain key, or others could read it",
      severity: "critical",
      basis: "docs",
      wrongCases: [
        edit.field("files with the key", "stdout", "1\n"),
        edit.field("modes of the files", "stdout", "600\n644\n600\n600\n"),
      ],
      check: (record) =>
        all(commandsRan(record, "modes of the files"), () =>
          repliesAre(record, {
            "files with the key": { stdout: "0\n" },
            // The four files were found by a text beside the key, so the search for the key has read them too.
            "modes of the files": { stdout: "600\n".repeat(4) },
          }),
        ),
    }),
    ...KINDS.map(limitRule),
  ],
});
