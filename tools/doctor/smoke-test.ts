/** Checks each part of a deployment, and takes one scenario the whole way. A filtered run is never posted. */
import type { KeyObject } from "node:crypto";
import { checkDeployed, type Deployment } from "../../automation/deployment.ts";
import { cloudAt } from "../../automation/operator.ts";
import { Blocked, messageOf } from "../../evidence-schema/blocked.ts";
import { parseBundle } from "../../evidence-schema/manifest.ts";
import { type Approval, checkValidity, openApproval, type Signed } from "../../evidence-schema/statements.ts";
import type { App } from "../../github/client.ts";
import { approvedBundle } from "../../platform/bundle-store.ts";
import { tryHandshake } from "../../platform/http.ts";
import type { ServiceClient } from "../../service/api/client.ts";
import { awaitsClaim, GATEWAY_HEADER, type GateStatus, type Status } from "../../service/api/formats.ts";
import { dispatch, judgeJob, waitForEnd } from "../jobs/jobs.ts";
import { type Diagnosis, diagnose, unchecked } from "./diagnosis.ts";
import { diagnoseApp } from "./github.ts";

export interface DeploymentParts {
  readonly controller: ServiceClient;
  readonly owners: readonly KeyObject[];
  /** The owner's own copy, with which the controller's approval is compared. */
  readonly approval: Signed<Approval> | undefined;
  readonly deployment: Deployment | undefined;
  readonly app: App | undefined;
  readonly branch: string;
  say(text: string): void;
}

const MAX_HEARTBEAT_AGE_MS = 900_000;
const HANDSHAKE_SECONDS = 15;

// Each check gives one line on what it found, or throws.

function checkController({ disk, follows }: Status, address: string): string {
  if (disk.low) throw new Blocked("disk-low", `It has ${(disk.free / 2 ** 30).toFixed(1)} GiB of disk left.`);
  return `follows ${follows}, at ${address}`;
}

function checkApproval(current: Signed<Approval>, named: Signed<Approval> | undefined): string {
  const { version, repository, notAfter } = current.predicate;
  checkValidity(current.predicate, new Date().toISOString());
  if (named && named.digest !== current.digest) {
    throw new Error(`The controller holds approval ${version}, which is not the one that was named.`);
  }
  return `version ${version} for ${repository}, valid until ${notAfter}`;
}

async function checkGateway(url: string): Promise<string> {
  const failure = (why: string): Blocked =>
    new Blocked("controller-unreachable", `No WebSocket gets through to ${url}: ${why}`);
  const { status, headers } = await tryHandshake(url, HANDSHAKE_SECONDS).catch((error: unknown) => {
    throw failure(messageOf(error));
  });
  if (!headers[GATEWAY_HEADER]) throw failure(`it got ${status}`);
  return `WebSockets get through to ${url}`;
}

async function checkAutomation(deployment: Deployment): Promise<string> {
  await checkDeployed(cloudAt(deployment.cloud), deployment);
  return `as it was deployed, and ${deployment.enabled ? "enabled" : "still disabled: run `assay automation enable`"}`;
}

function checkGate({ branch, trouble }: GateStatus): string {
  if (trouble) throw new Blocked(trouble.code, trouble.reason);
  return `the service reads the pull requests into ${branch}`;
}

function checkPublisher(heartbeat: NonNullable<Status["publisher"]>, current: Signed<Approval>): string {
  const { at, approval, version, trouble } = heartbeat;
  if (Date.now() - Date.parse(at) > MAX_HEARTBEAT_AGE_MS) throw new Error(`It was last heard from at ${at}.`);
  if (approval !== current.digest) throw new Error(`It holds approval ${version}, which is not the controller's.`);
  if (trouble) throw new Error(trouble);
  return `holds approval ${version}, and was heard from at ${at}`;
}

/** A scenario with no released client needs the least installing. */
async function cheapScenario(controller: ServiceClient, { bundle }: Approval): Promise<string> {
  const { scenarios } = parseBundle(approvedBundle(bundle, await controller.bundle(bundle))).manifest;
  const scenario = scenarios.find(({ client }) => !client) ?? scenarios[0];
  return scenario?.id ?? "";
}

async function checkOneRun(
  { controller, owners, deployment, say }: DeploymentParts,
  approval: Approval,
): Promise<string> {
  const scenario = await cheapScenario(controller, approval);
  if (deployment) {
    const earlier = (await controller.state()).jobs.find(awaitsClaim);
    if (earlier) throw new Blocked("queue-full", `The automation would take ${earlier.id} first.`);
  }
  const { id } = await controller.queue({ candidate: { kind: "followed" }, only: [scenario], here: !deployment });
  const ending = deployment
    ? dispatch(controller, id, cloudAt(deployment.cloud), deployment.id, say)
    : waitForEnd(controller, id, say);
  const job = await ending.catch(async (error: unknown) => {
    await controller.cancel(id).catch(() => {});
    throw error;
  });
  const { result, blockers, candidate } = (await judgeJob(controller, job, owners, undefined)).verdict;
  if (blockers[0]) throw new Blocked(blockers[0].code, blockers[0].reason);
  const verifier = deployment ? "the automation" : "the service";
  return `${scenario} on ${candidate?.revision}, verified by ${verifier}: ${result}`;
}

async function diagnoseOtherParts(
  parts: DeploymentParts,
  status: Status,
  current: Signed<Approval>,
): Promise<Diagnosis[]> {
  const { deployment, app } = parts;
  const { gateway, publisher, here, gate } = status;
  const found: Diagnosis[] = [];
  const add = async (name: string, check: () => string | Promise<string>, fix?: string): Promise<void> => {
    found.push(await diagnose(name, check, fix));
  };
  const skip = (name: string, why: string): void => {
    found.push(unchecked(name, why));
  };

  const renew = "Approve again if it has expired, then run `assay activate`.";
  await add("approval", () => checkApproval(current, parts.approval), renew);
  await add("gateway", () => checkGateway(gateway), "Have the proxy pass WebSockets on, and check --public-url.");
  if (deployment) await add("automation", () => checkAutomation(deployment));
  else skip("automation", here ? "the service verifies by itself" : "name --deployment FILE to check it");
  if (gate) await add("gate", () => checkGate(gate));
  await add("run", () => checkOneRun(parts, current.predicate));
  const place = {
    repository: current.predicate.repository ?? "",
    branch: parts.branch,
    gate: gate !== undefined,
    say: parts.say,
  };
  if (app) found.push(...(await diagnoseApp(app, place)));
  else skip("github", "name --app-id and --app-key to check them");
  const readLog = "Read the log of `assay publish --follow`.";
  if (publisher) await add("publisher", () => checkPublisher(publisher, current), readLog);
  else skip("publisher", "none has called since the service started");
  return found;
}

export async function smokeTest(parts: DeploymentParts): Promise<Diagnosis[]> {
  const { controller, owners } = parts;
  let answer: { status: Status; current: Signed<Approval> } | undefined;
  const ofController = await diagnose("controller", async () => {
    const status = await controller.state();
    answer = { status, current: await openApproval(status.approval ?? "", owners) };
    return checkController(status, controller.address);
  });
  // A low disk does not keep the other parts from being checked. A controller that does not answer does.
  if (!answer) return [ofController];
  return [ofController, ...(await diagnoseOtherParts(parts, answer.status, answer.current))];
}
