/** Node-RED 4: its admin API, its editor's socket, and its file of flows. */
import { all, contract, equal, type HttpRequest, type Launch, proof, rule, scenario, schema } from "assay/kit";

const launch: Launch = {
  npm: { package: "node-red", args: ["node_modules/node-red/red.js", "--port", "{{port}}", "--userDir", "{{data}}"] },
  environment: {},
  readyPath: "/flows",
};

const rev = { type: "string" };
const Deployed = schema<{ rev: string }>("revision", { type: "object", required: ["rev"], properties: { rev } });
const Flows = schema<{ rev: string; flows: unknown[] }>("set of flows", {
  type: "object",
  required: ["rev", "flows"],
  properties: { rev, flows: { type: "array" } },
});
type Message = { topic: string; data?: { revision?: string } };
const Batch = schema<Message[]>("batch of messages", { type: "array", items: { type: "object", required: ["topic"] } });

const headers = { "content-type": "application/json", "node-red-api-version": "v2" };
const read: HttpRequest = { method: "GET", path: "/flows", headers };

function deploy(label: string, onTopOf: string): HttpRequest {
  const body = JSON.stringify({ rev: onTopOf, flows: [{ id: "a", type: "tab", label }] });
  return { method: "POST", path: "/flows", headers, body };
}

const deployment = scenario({
  id: "FLOWS-DEPLOY-001",
  title: "A deployment of flows is announced, guarded against stale writes, and kept",
  scope: "One empty flow, one editor, one stale second deployment, and one kill while the server is idle.",
  stoppedBy: ["announces-nothing"],

  async drive(stage) {
    const { value: before } = await stage.json("before", read, 200, Flows);
    const editor = await stage.socket("editor", { path: "/comms" }, Batch);
    await editor.send(JSON.stringify({ subscribe: "notification/#" }));
    const { value: after } = await stage.json("deploy", deploy(stage.nonce("first"), before.rev), 200, Deployed);
    await editor.until("the new revision", (batch) => batch.some(({ data }) => data?.revision === after.rev));
    await editor.close();
    await stage.request("stale", deploy(stage.nonce("second"), before.rev));
    await stage.json("saved", read, 200, Flows);
    await stage.restart();
    await stage.json("restored", read, 200, Flows);
  },

  rules: [
    rule({
      name: "refuses-stale",
      promise: "A deployment on top of an old revision gets 409",
      symptom: "A deployment on top of an old revision did not get 409, so it may overwrite newer flows",
      severity: "high",
      basis: "docs",
      wrongCases: ["ignores-revision"],
      check: (record) => equal("the status", record.status("stale"), 409),
    }),
    rule({
      name: "survives-restart",
      promise: "The flows and their revision are the same after a kill",
      symptom: "The flows or their revision were lost or changed in a kill",
      severity: "high",
      wrongCases: ["forgets-flows"],
      check(record) {
        const saved = record.body("saved", Flows).value;
        return all(
          equal("the flows", record.body("restored", Flows), saved),
          proof("a flow that was saved before the kill", saved.flows.length > 0),
        );
      },
    }),
  ],
});

export default contract({ kit: 2, name: "node-red", version: "1", launch, scenarios: [deployment] });
