import { all, edit, equal, proof, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { fileHas } from "../checks.ts";
import { keepsAnswering } from "../common/rules.ts";
import { makingFolder, type Place, SERVER } from "../file/scope.ts";
import { runLines } from "../file/shell.ts";
import { routeScenario } from "../real-scenario.ts";
import {
  awaitOutput,
  BashEvent,
  BashPage,
  Cleared,
  clearing,
  execute,
  executing,
  LARGE_COUNT,
  OWN_HISTORY,
  start,
  waitingFor,
} from "./commands.ts";
import { openBashSocket } from "./socket.ts";

/** More than the buffers between the server and a client hold. */
const FLOOD = "head -c 16000000 /dev/zero | tr '\\0' x; touch flooded";
const BOTH_STREAMS = `${waitingFor("gate")}; seq ${LARGE_COUNT} & seq ${LARGE_COUNT} >&2; wait`;
/** Two waits of this length run out on release 1.58.2. */
const WAIT_MS = 1000;

/** Returns once the flood is over, or once the server no longer answers a command. A fixed wait could end too early. */
async function untilFloodStops(stage: Stage, place: Place): Promise<void> {
  const request = executing("sleep 0.05; test -e flooded")(place);
  for (let round = 0; round < 200; round += 1) {
    const reply = await stage.attempt(`meanwhile: look ${round}`, request, WAIT_MS);
    if (reply === undefined) return;
    const { value } = await stage.bodyOf(request, reply, 200, BashEvent);
    if (value.exit_code === 0) return;
  }
}

export const stalledBashClient: Scenario = routeScenario({
  id: "BASH-STALL-001",
  title: "A client of the bash socket that stops reading harms no command",
  scope: "One client stops reading while a command prints 16 MB. A second command then prints 1 MiB on both streams.",
  ...OWN_HISTORY,
  sandbox: true,
  needs: { message: 4 * 2 ** 20, scenario: 64 * 2 ** 20, storage: 64 * 2 ** 20 },
  cost: 0.6,

  async drive(stage) {
    const place = await SERVER.open(stage);
    await runLines(stage, "set-up", place.folder, []);
    const both = await start(stage, "both streams", place, BOTH_STREAMS);
    const stalled = await openBashSocket(stage, "stalled");
    await stalled.stall();
    await start(stage, "flood", place, FLOOD);
    await untilFloodStops(stage, place);

    // A file route opens the gate, since a command may not get through.
    await stage.request("gate", makingFolder("gate")(place));
    await stage.attempt("meanwhile: other command", executing("echo ran > other")(place), WAIT_MS);
    await stage.file("other command's file", `${place.folder}/other`);

    await stalled.close();
    await execute(stage, "afterwards", place, `${waitingFor("flooded")}; echo ran > afterwards`);
    await stage.file("later command's file", `${place.folder}/afterwards`);
    await awaitOutput(stage, "pieces", place, both);
    await stage.json("clear", clearing(place), 200, Cleared);
  },

  rules: [
    keepsAnswering("meanwhile"),
    rule({
      name: "others-go-on",
      promise: "While one client has stopped reading the bash socket, another client's command still runs within 1 s",
      symptom: "One client that had stopped reading the bash socket held up another client's command",
      severity: "high",
      status: "proposed",
      goodCase: edit.text("other command's file", "ran\n"),
      check: (record) => fileHas(record, "other command's file", "ran\n"),
    }),
    rule({
      name: "recovers",
      promise: "Commands run once a client that had stopped reading the bash socket is gone",
      symptom: "Bash commands did not run even after a client that had stopped reading the bash socket was gone",
      severity: "high",
      wrongCases: [edit.text("later command's file", null)],
      check: (record) => fileHas(record, "later command's file", "ran\n"),
    }),
    rule({
      name: "distinct-orders",
      promise:
        "The pieces of a command's output count up from 0, also when both streams are large and a client is slow",
      symptom: "With a slow client, pieces of a bash command's output were misnumbered, so polling can miss one",
      severity: "medium",
      status: "proposed",
      basis: "docs",
      goodCase: edit.field("pieces", "items.1.order", 1),
      check(record) {
        const { value, at } = record.body("pieces", BashPage);
        const orders = value.items.map(({ order }) => order);
        return all(
          equal("the orders", { value: orders, at }, [...orders.keys()]),
          proof("an output in three pieces", orders.length >= 3),
        );
      },
    }),
  ],
});
