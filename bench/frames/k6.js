// The same frames and the same checks as in index.ts, with nothing recorded.
import { check } from "k6";
import execution from "k6/execution";
import ws from "k6/ws";

const FRAMES = 200_000;

export const options = { thresholds: { ws_msgs_received: [`count==${FRAMES}`] } };

// `check` is k6's way, and counts each outcome. Without it, k6 is as quick as it can be.
const holds = __ENV.PLAIN ? (ok) => ok : (ok) => check(ok, { "in order": Boolean });

export default function () {
  let next = 0;
  ws.connect(`ws://127.0.0.1:${__ENV.PORT}/${FRAMES}`, (socket) => {
    socket.on("message", (text) => {
      const { type, seq, event } = JSON.parse(text);
      if (!holds(type === "durable" && seq === next && event.id !== undefined))
        execution.test.abort(`frame ${next} is wrong`);
      if (++next === FRAMES) socket.close();
    });
  });
}
