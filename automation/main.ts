/** The program that OpenHands Cloud runs. Its sandbox goes as soon as it has called back, so that comes last. */
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { messageOf } from "../evidence-schema/blocked.ts";
import { call, gist, type Reply } from "../platform/http.ts";
import { ServiceClient } from "../service/api/client.ts";
import { runCloudJob } from "./cloud-job.ts";
import { Settings, TARBALL, TIMEOUT_SECONDS, TOKEN_SECRET } from "./settings.ts";

const { env } = process;
const CLOSING_SECONDS = 120;

function report(url: string | undefined, body: object): Promise<Reply | undefined> {
  const headers = { authorization: `Bearer ${env.AUTOMATION_CALLBACK_API_KEY || env.OPENHANDS_API_KEY}` };
  return call(url ?? "", { method: "POST", headers, body, seconds: 15 }).catch(() => undefined);
}

let phases: Promise<unknown> = Promise.resolve();
function say(text: string): void {
  console.log(text);
  phases = phases.then(() => report(env.AUTOMATION_PHASE_URL, { phase: text.slice(0, 200) }));
}

async function claimToken(): Promise<string> {
  const cloud = `${env.OPENHANDS_CLOUD_API_URL}/api/v1/sandboxes/${env.SANDBOX_ID}`;
  const url = `${env.AGENT_SERVER_URL ? `${env.AGENT_SERVER_URL}/api` : cloud}/settings/secrets/${TOKEN_SECRET}`;
  const reply = await call(url, { headers: { "x-session-api-key": env.SESSION_API_KEY ?? "" } });
  const token = String(reply.body).trim();
  if (reply.status !== 200) throw new Error(`The account has no secret ${TOKEN_SECRET}: ${gist(reply)}`);
  if (!/^\w+$/.test(token)) throw new Error(`The secret ${TOKEN_SECRET} is not a token.`);
  return token;
}

async function work(): Promise<string> {
  const { controller, owners } = Settings.parse(JSON.parse(readFileSync(TARBALL.settings, "utf8")));
  return runCloudJob({
    controller: new ServiceClient(controller, await claimToken()),
    owners,
    bundle: readFileSync(TARBALL.bundle),
    // The event's payload says "cron" for a manual dispatch too.
    manual: env.AUTOMATION_RUN_TRIGGER_SOURCE === "manual",
    patienceSeconds: 120,
    say,
  });
}

const outOfTime = setTimeout((TIMEOUT_SECONDS - CLOSING_SECONDS) * 1000).then(() => {
  throw new Error("The job's time ran out before the controller had the evidence.");
});
// A failing candidate is COMPLETED too, and an error is plain text: failures can switch the schedule off.
const outcome = await Promise.race([work(), outOfTime]).then(
  (summary) => {
    say(summary);
    return { status: "COMPLETED" };
  },
  (error: unknown) => ({ status: "FAILED", error: messageOf(error).slice(0, 1000) }),
);
console.log(outcome);
await phases;
for (const seconds of [0, 2, 10]) {
  await setTimeout(seconds * 1000);
  const status = (await report(env.AUTOMATION_CALLBACK_URL, outcome))?.status;
  // 409 is for a callback that had arrived after all.
  if (status === 200 || status === 409) process.exit(0);
}
process.exit(1);
