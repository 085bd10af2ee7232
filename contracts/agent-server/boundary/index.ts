/** Sends each operation values at and past the bounds of its schema. None may get a 5xx. */
import type { Scenario, Stage } from "../../kit/index.ts";
import { Chat, model, shellIn } from "../client.ts";
import { noLeak } from "../common/rules.ts";
import { realScenario } from "../real-scenario.ts";
import { onConversation } from "../surface.ts";
import { OPERATIONS, type Operation } from "./document.ts";
import { probesOf } from "./probes.ts";
import { rulesFor } from "./rules.ts";
import { sampleOf } from "./sample.ts";
import type { Values } from "./values.ts";

interface Area {
  readonly id: string;
  readonly name: string;
  /** An operation belongs to the first area whose pattern its path matches. */
  readonly paths: RegExp;
  readonly alone?: boolean;
}

const AREAS: readonly Area[] = [
  // These probes leave odd settings behind, so they wait until the scenarios that use settings have ended.
  {
    id: "INPUT-SETTINGS-001",
    name: "settings and profiles",
    paths: /^\/api\/(settings|workspaces|llm|.*profiles)/,
    alone: true,
  },
  { id: "INPUT-SHELL-001", name: "commands, files and git", paths: /\/(bash|file|git|vscode|workspace)(\/|$)/ },
  { id: "INPUT-CHAT-001", name: "conversations", paths: /^\/api\/conversations/ },
  { id: "INPUT-OTHER-001", name: "plugins, tools and the server itself", paths: /./ },
];

const MAKE_REPOSITORY =
  "git init -q && git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first";

/** A goal keeps its conversation busy until the goal is stopped, and a deletion removes what the other probes need. */
function comesLast({ method, name }: Operation): number {
  if (method === "DELETE" || name === onConversation("POST", "/goal/stop")) return 2;
  return name === onConversation("POST", "/goal") ? 1 : 0;
}

function operationsIn(area: Area): Operation[] {
  const own = OPERATIONS.filter(({ template }) => AREAS.find(({ paths }) => paths.test(template)) === area);
  return own.sort((a, b) => comesLast(a) - comesLast(b));
}

/** Makes a conversation and a repository, so that an ordinary request gets past the server's first checks. */
async function knownValues(stage: Stage): Promise<Values> {
  const cue = `scripted-${stage.nonce("any question")}`;
  await stage.script("any question", cue, [], { otherwise: { kind: "text", text: "Done." } });
  const llm = await model(stage, "chat", { model: `openai/${cue}` });
  const { id, workspace: folder } = await Chat.start(stage, { name: "probed", llm });
  await shellIn(stage, folder, MAKE_REPOSITORY);
  const folders = ["path", "cwd", "project_dir", "working_dir", "source"].map((name) => [name, folder]);
  return {
    ...Object.fromEntries(folders),
    conversation_id: id,
    runtime_conversation_id: id,
    command: "true",
    sha: "abcd",
    llm,
    // With a program that exits at once, the test of an MCP server now and then waits out its whole time-out.
    server: { command: "no-such-program" },
    "POST /api/conversations": { agent: { kind: "Agent", llm }, workspace: { working_dir: folder }, autotitle: false },
  };
}

/**
 * A deletion gets an idle conversation of its own. If 1.58.2 deletes a conversation that it is still writing to, it may
 * spoil the storage for every later start. STORE-DELETE-002 has the rule for that fault.
 */
async function valuesFor(stage: Stage, { name }: Operation, known: Values): Promise<Values> {
  if (name !== onConversation("DELETE")) return known;
  const { id } = await Chat.start(stage, { name: "deleted" });
  return { ...known, conversation_id: id };
}

function probing(area: Area): Scenario {
  const operations = operationsIn(area);
  return realScenario({
    id: area.id,
    title: `No boundary value gets a server error from the routes of ${area.name}`,
    scope:
      "A seeded sample of values for each parameter and for each field of a body, two levels deep. One value at a time.",
    profile: "own-settings",
    alone: area.alone ?? false,
    // An odd path may name any folder.
    sandbox: true,
    cost: 0.6,
    async drive(stage) {
      const known = await knownValues(stage);
      for (const operation of operations) {
        const probes = sampleOf(operation, probesOf(operation, await valuesFor(stage, operation, known)));
        for (const { label, request } of probes) await stage.attempt(label, request);
      }
    },
    // The first route is asked for a cookie that has the key. The second lists the commands of other scenarios.
    rules: [...rulesFor(operations), noLeak("POST /api/auth/workspace-session", "GET /api/bash/bash_events/search")],
  });
}

export const boundaryScenarios: readonly Scenario[] = AREAS.map(probing);
