/** One long stream of frames, each checked for its shape and its place. */
import { broken, contract, each, HOLDS, rule, scenario, schema } from "assay/kit";

const FRAMES = 200_000;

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
    const socket = await stage.socket("stream", { path: `/${FRAMES}` }, Frame);
    await socket.skipTo("the last frame", ({ seq }) => seq === FRAMES - 1);
    await socket.close();
  },
  rules: [
    rule({
      name: "in-order",
      promise: "Each frame has the next number",
      wrongCases: ["begins-late"],
      check: (record) =>
        each(record.frames("stream", Frame), ({ value, at }, index) =>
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
