/** `--bail`: ends the run early, as any other abort does. The judge then decides from the sealed record alone. */
import { Blocked } from "../evidence-schema/blocked.ts";
import type { Run } from "./run.ts";
import type { start } from "./serving.ts";

type Prepared = Awaited<ReturnType<typeof start>>;

/** Settles as `playing` does. If `failure` gives a rule while scenarios are still being played, it aborts the run. */
export async function playOrBail(
  run: Run,
  { lanes, probe }: Prepared,
  playing: Promise<void>,
  failure: Promise<string>,
): Promise<void> {
  let isPlaying = true;
  const bailAt = async (rule: string): Promise<void> => {
    if (!isPlaying) return;
    // A run that reaches its end takes these last looks too. Without them, a kill from outside or a broken route to
    // the provider could go unnoticed, and the candidate would get the blame for it.
    await Promise.all([...lanes.map(({ server }) => server.settle()), probe()]);
    if (!isPlaying || run.signal.aborted) return;
    run.say(`Stopping at ${rule} (--bail)`);
    run.abort(new Blocked("bailed", `--bail stopped the run when ${rule} seemed to have failed.`));
  };
  failure.then(bailAt).catch(run.abort);
  try {
    await playing;
  } finally {
    isPlaying = false;
  }
}
