/** From a one-line edit of the real server's source to a rule's result. */
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { assay, row, scratch } from "./bench.ts";
import { RELEASE } from "./install-copy.ts";
import { medians } from "./meter.ts";
import { bareStart, unconfinedInstall } from "./starts.ts";

const EDITED = "openhands-agent-server/openhands/agent_server/conversation_service.py";

/** `tree` is a working tree of the server, to which this adds a few lines of comment. */
export async function edit(tree: string | undefined): Promise<void> {
  if (!tree) throw new Error("Give --tree: a working tree of the server.");
  await assay(["run", "--tree", tree, "--only", "WS-REPLAY-001", "--out", scratch()]);
  const folder = await unconfinedInstall(RELEASE);
  const editAndRun = async (): Promise<number> => {
    appendFileSync(join(tree, EDITED), "# An edit\n");
    return (await assay(["run", "--tree", tree, "--only", "WS-REPLAY-001", "--out", scratch()])).seconds;
  };
  const [start = 0, seconds = 0] = await medians(3, () => bareStart(folder), editAndRun);
  const figure = `${(seconds / start).toFixed(2)} starts (${seconds.toFixed(1)} s)`;
  row("From an edit to the result of WS-REPLAY-001", figure, "at most 1.5", seconds <= 1.5 * start);
}
