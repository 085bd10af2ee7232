/** The program that OpenHands Cloud runs. Cloud removes the sandbox on the final callback, so that comes last. */
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { messageOf } from "../evidence-schema/blocked.ts";
import { call, gist, type Reply } from "../platform/http.ts";
import { ServiceClient } from "../service/api/client.ts";
import { runCloudJob } from "./cloud-job.ts";
import { Settings, TARBALL, TOKEN_SECRET } from "./settings.ts";

type Outcome = { readonly status: "COMPLETED" } | { readonly status: "FAILED"; readonly error: string };

const { env } = process;
const SECONDS_BEFORE_EACH_CALLBACK = [0, 2, 10];

/** Undefined if Cloud does not answer. */
function tellCloud(url: string | undefined, body: object): Promise<Reply | undefined> {
  const headers = { authorization: `Bearer ${env.AUTOMATION_CALLBACK_API_KEY || env.OPENHANDS_API_KEY}` };
  return call(url ?? "", { method: "POST", headers, body, seconds: 15 }).catch(() => undefined);
}

/** Each line also becomes the run's phase in Cloud. The phases are sent in order, and hold up no work. */
let phasesSent: Promise<unknown> = Promise.resolve();
function say(text: string): void {
  console.log(text);
  phasesSent = phasesSent.then(() => tellCloud(env.AUTOMATION_PHASE_URL, { phase: text.slice(0, 200) }));
}

/** The automation service's local mode has the secrets on an Agent Server. */
function secretsUrl(): string {
  if (env.AGENT_SERVER_URL) return `${env.AGENT_SERVER_URL}/api/settings/secrets`;
  return `${env.OPENHANDS_CLOUD_API_URL}/api/v1/sandboxes/${env.SANDBOX_ID}/settings/secrets`;
}

async function fetchClaimToken(): Promise<string> {
  const headers = { "x-session-api-key": env.SESSION_API_KEY ?? "" };
  const reply = await call(`${secretsUrl()}/${TOKEN_SECRET}`, { headers });
  if (reply.status !== 200) throw new Error(`The account has no secret ${TOKEN_SECRET}: ${gist(reply)}`);
  const token = String(reply.body).trim();
  if (!/^\w+$/.test(token)) throw new Error(`The secret ${TOKEN_SECRET} is not a token.`);
  return token;
}

async function verifyOneRun(): Promise<string> {
  const { controller, owners } = Settings.parse(JSON.parse(readFileSync(TARBALL.settings, "utf8")));
  return runCloudJob({
    controller: new ServiceClient(controller, await fetchClaimToken()),
    owners,
    bundle: readFileSync(TARBALL.bundle),
    // The event's payload says "cron" for a manual dispatch too.
    manual: env.AUTOMATION_RUN_TRIGGER_SOURCE === "manual",
    patienceSeconds: 120,
    say,
  });
}

/** Failures can make Cloud switch the schedule off. So a failing candidate is COMPLETED, and an error is plain text. */
async function work(): Promise<Outcome> {
  try {
    say(await verifyOneRun());
    return { status: "COMPLETED" };
  } catch (error) {
    return { status: "FAILED", error: messageOf(error).slice(0, 1000) };
  }
}

/** Gives whether Cloud has the outcome. */
async function callBack(outcome: Outcome): Promise<boolean> {
  for (const seconds of SECONDS_BEFORE_EACH_CALLBACK) {
    await setTimeout(seconds * 1000);
    const reply = await tellCloud(env.AUTOMATION_CALLBACK_URL, outcome);
    // 409 means that an earlier try had arrived after all.
    if (reply?.status === 200 || reply?.status === 409) return true;
  }
  return false;
}

const outcome = await work();
console.log(outcome);
await phasesSent;
const isDelivered = await callBack(outcome);
process.exit(isDelivered ? 0 : 1);
