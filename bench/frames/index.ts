/** One long stream of frames, each checked for its shape and its place. As in k6, that is done once: by the rule. */
import { broken, contract, HOLDS, rule, scenario, schema, TEXT } from "assay/kit";

const FRAMES = 200_000;
const LAST = `{"type":"durable","seq":${FRAMES - 1},`;

const Frame = schema<{ seq: number }>("frame", {
  type: "object",
  required: ["type", "seq", "event"],
  properties: { type: { const: "durable" }, seq: { type: "integer" }, event: { type: "object", required: ["id"] } },
});

const stream = scenario({
  id: "FRAMES-001",
  title: "Every frame comes, in order",
  scope: "One socket.",
  stoppedBy: ["ends-early"],
  async drive(stage) {
    const socket = await stage.socket("stream", { path: `/${FRAMES}` }, TEXT);
    await socket.until("the last frame", (text) => text.startsWith(LAST));
    await socket.close();
  },
  rules: [
    rule({
      name: "in-order",
      promise: "Each frame has the next number",
      wrongCases: ["begins-late"],
      check: (record) =>
        record.eachFrame("stream", Frame, ({ value, at }, index) =>
          value.seq === index ? HOLDS : broken(`seq ${index}`, `${value.seq}`, at),
        ),
    }),
  ],
});

export default contract({
  name: "frames",
  version: "1",
  launch: { environment: {}, readyPath: "/ready" },
  scenarios: [stream],
});
