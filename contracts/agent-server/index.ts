import { contract } from "../kit/index.ts";
import { launch } from "./launch.ts";
import { legacyEvents } from "./legacy/events.ts";
import { replay } from "./ws/replay.ts";
import { restart } from "./ws/restart.ts";

export default contract({
  name: "openhands-agent-server",
  version: "1",
  launch,
  scenarios: [replay, restart, legacyEvents],
});
