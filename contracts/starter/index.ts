import { contract, equal, type Launch, rule, scenario, shape, unobserved } from "assay/kit";

/**
 * How any candidate is started. The server finds its port in $PORT, and `{{data}}` is a folder that outlasts a restart.
 */
const launch: Launch = {
  environment: { NOTES_FOLDER: "{{data}}" },
  readyPath: "/ready",
};

const Note = shape("note", { text: "string" });
const Notes = shape("list of notes", [Note]);

const notes = scenario({
  id: "NOTES-001",
  title: "A note is announced and kept",
  scope: "One note and one listener, across one restart.",
  // The faults of the reference server with which the scenario cannot reach its end.
  stoppedBy: ["announces-nothing"],

  // `drive` takes steps, each under a label, and never asserts.
  // The judge runs these steps again to check the record, so they use no clock and no random numbers.
  async drive(stage) {
    const note = { text: stage.nonce("text") };
    const feed = await stage.socket("feed", { path: "/feed" }, Note);
    await stage.json("add", { method: "POST", path: "/notes", json: note }, 201, Note);
    await feed.until("the new note", () => true);
    await feed.close();
    await stage.restart();
    await stage.json("list", { method: "GET", path: "/notes" }, 200, Notes);
  },

  // A rule reads what was recorded under those labels.
  // Each wrong case is a fault of the reference server that must fail the rule.
  rules: [
    rule({
      name: "survives-restart",
      promise: "A note that the server acknowledged is still there after a kill and a restart",
      symptom: "An acknowledged note was lost in a kill and a restart",
      severity: "high",
      wrongCases: ["forgets-notes"],
      check(record) {
        const added = record.bodies("add", Note).at(-1) ?? unobserved("a note");
        return equal("the notes", record.body("list", Notes), [added.value]);
      },
    }),
  ],
});

export default contract({ kit: 2, name: "notes", version: "1", launch, scenarios: [notes] });
