/** Checks each part of a deployment, and takes one scenario the whole way. A filtered run is never posted. */
import type { KeyObject } from "node:crypto";
import { get } from "node:http";
import { get as getSecurely } from "node:https";
import { checkDeployed, type Deployment } from "../../automation/deployment.ts";
import { cloudAt } from "../../automation/operator.ts";
import { Blocked, messageOf } from "../../evidence-schema/blocked.ts";
import { parseBundle } from "../../evidence-schema/manifest.ts";
import { type Approval, checkValidity, openApproval, type Signed } from "../../evidence-schema/statements.ts";
import { type App, GitHub } from "../../github/client.ts";
import { headOf } from "../../github/repository.ts";
import { approvedBundle } from "../../platform/bundle-store.ts";
import type { ServiceClient } from "../../service/api/client.ts";
import { GATEWAY_HEADER, type Status } from "../../service/api/formats.ts";
import { dispatch, judgeJob, waitForEnd } from "../jobs/jobs.ts";
import { type Diagnosis, diagnose, unchecked } from "./diagnosis.ts";

export interface Parts {
  readonly controller: ServiceClient;
  readonly owners: readonly KeyObject[];
  /** The owner's own copy, against which the controller's is held. */
  readonly approval: Signed<Approval> | undefined;
  readonly deployment: Deployment | undefined;
  readonly app: App | undefined;
  readonly branch: string;
  say(text: string): void;
}

const HEARTBEAT_MS = 900_000;

async function checkGateway(url: string): Promise<string> {
  const headers = { connection: "Upgrade", upgrade: "websocket", "sec-websocket-version": "13" };
  const trouble = await new Promise<string | undefined>((resolve) => {
    (url.startsWith("https") ? getSecurely : get)(url, { headers, signal: AbortSignal.timeout(15_000) }, (response) =>
      resolve(response.resume().headers[GATEWAY_HEADER] ? undefined : `it got ${response.statusCode}`),
    ).on("error", (error) => resolve(messageOf(error)));
  });
  if (trouble) throw new Blocked("controller-unreachable", `No WebSocket gets through to ${url}: ${trouble}`);
  return `WebSockets get through to ${url}`;
}

function checkPublisher(
  { at, approval, version, trouble }: NonNullable<Status["publisher"]>,
  current: Signed<Approval>,
): string {
  if (Date.now() - Date.parse(at) > HEARTBEAT_MS) throw new Error(`It was last heard from at ${at}.`);
  if (approval !== current.digest) throw new Error(`It holds approval ${version}, which is not the controller's.`);
  if (trouble) throw new Error(trouble);
  return `holds approval ${version}, and was heard from at ${at}`;
}

function checkGate({ branch, trouble }: NonNullable<Status["gate"]>): string {
  if (trouble) throw new Blocked(trouble.code, trouble.reason);
  return `the service reads the pull requests into ${branch}`;
}

async function rehearse({ controller, owners, deployment, say }: Parts, { bundle }: Approval): Promise<string> {
  const { scenarios } = parseBundle(approvedBundle(bundle, await controller.bundle(bundle))).manifest;
  const only = (scenarios.find(({ client }) => !client) ?? scenarios[0])?.id ?? "";
  const { jobs } = await controller.state();
  const ahead = deployment && jobs.find(({ here, state }) => !here && ["queued", "waiting"].includes(state));
  if (ahead) throw new Blocked("queue-full", `The automation would take ${ahead.id} first.`);
  const { id } = await controller.queue({ candidate: { kind: "followed" }, only: [only], here: !deployment });
  const ending = deployment
    ? dispatch(controller, id, cloudAt(deployment.cloud), deployment.id, say)
    : waitForEnd(controller, id, say);
  const job = await ending.catch(async (error: unknown) => {
    await controller.cancel(id).catch(() => {});
    throw error;
  });
  const { result, blockers, candidate } = (await judgeJob(controller, job, owners, undefined)).verdict;
  if (blockers[0]) throw new Blocked(blockers[0].code, blockers[0].reason);
  return `${only} on ${candidate?.revision}, verified by ${deployment ? "the automation" : "the service"}: ${result}`;
}

export async function smokeTest(parts: Parts): Promise<Diagnosis[]> {
  const { controller, owners, deployment, app, branch } = parts;
  let found: [Status, Signed<Approval>] | undefined;
  const reached = await diagnose("controller", async () => {
    const status = await controller.state();
    found = [status, await openApproval(status.approval ?? "", owners)];
    if (status.disk.low)
      throw new Blocked("disk-low", `It has ${(status.disk.free / 2 ** 30).toFixed(1)} GiB of disk left.`);
    return `follows ${status.follows}, at ${controller.address}`;
  });
  if (!found) return [reached];
  const [{ gateway, publisher, here, gate }, current] = found;
  const { version, repository, notAfter } = current.predicate;
  const checkApproval = (): string => {
    checkValidity(current.predicate, new Date().toISOString());
    if (parts.approval && parts.approval.digest !== current.digest)
      throw new Error(`The controller holds approval ${version}, which is not the one that was named.`);
    return `version ${version} for ${repository}, valid until ${notAfter}`;
  };
  const checkAutomation = async (noted: Deployment): Promise<string> => {
    await checkDeployed(cloudAt(noted.cloud), noted);
    return `as it was deployed, and ${noted.enabled ? "enabled" : "still disabled: run `assay automation enable`"}`;
  };
  const checkGitHub = async (own: App): Promise<string> => {
    const head = await headOf(new GitHub({ ...own, gate: gate !== undefined }, repository ?? "", parts.say), branch);
    return `App ${own.id} may post checks${gate ? " and read pull requests" : ""}, and ${branch} is at ${head}`;
  };
  return [
    reached,
    await diagnose("approval", checkApproval, "Approve again if it has expired, then run `assay activate`."),
    await diagnose(
      "gateway",
      () => checkGateway(gateway),
      "Have the proxy pass WebSockets on, and check --public-url.",
    ),
    deployment
      ? await diagnose("automation", () => checkAutomation(deployment))
      : unchecked("automation", here ? "the service verifies by itself" : "name --deployment FILE to check it"),
    ...(gate ? [await diagnose("gate", () => checkGate(gate))] : []),
    await diagnose("run", () => rehearse(parts, current.predicate)),
    app
      ? await diagnose("github", () => checkGitHub(app))
      : unchecked("github", "name --app-id and --app-key to check them"),
    publisher
      ? await diagnose(
          "publisher",
          () => checkPublisher(publisher, current),
          "Read the log of `assay publish --follow`.",
        )
      : unchecked("publisher", "none has called since the service started"),
  ];
}
