/** Writes all that a deployment needs, with one folder for each machine. It can be run again, and writes over no secret. */
import { UsageError } from "../../evidence-schema/blocked.ts";
import { registerApp } from "../../github/app.ts";
import { nameOnGitHub } from "../../github/client.ts";
import { readAppKey, readGitHubToken } from "../../github/credentials.ts";
import { readText } from "../../platform/inputs.ts";
import { readWebhook } from "../../platform/webhook.ts";
import { BESIDE, SETTINGS_FILE, type SettingsFile } from "../../service/api/settings-file.ts";
import { checkRepository } from "../run/preflight.ts";
import { bundleOf, bundleOfApproval, type Dialogue, earlierApproval, firstApproval, type Terms } from "./approval.ts";
import { writeGitHubFiles } from "./github-files.ts";
import type { Layout } from "./layout.ts";
import { leftToDo, readerOf, type Step } from "./left-to-do.ts";
import { writeRepository } from "./repository.ts";
import { type Changes, writeSettings } from "./settings.ts";

/** Each is the value of the flag with its name. */
export interface Secrets {
  readonly appKey?: string | undefined;
  readonly appCode?: string | undefined;
  readonly githubToken?: string | undefined;
  readonly webhook?: string | undefined;
}

export interface SetupRequest {
  readonly layout: Layout;
  readonly changes: Changes;
  readonly terms: Terms;
  readonly secrets: Secrets;
}

async function keepSecrets({ layout, secrets }: SetupRequest, settings: SettingsFile): Promise<void> {
  const { appKey, githubToken, webhook } = secrets;
  if (appKey) {
    await readAppKey(appKey);
    layout.keepSecret("publisher", BESIDE.appKey, await readText(appKey));
  }
  if (githubToken) layout.keepSecret(readerOf(settings), BESIDE.githubToken, `${await readGitHubToken(githubToken)}\n`);
  if (!webhook) return;
  const url = `${await readWebhook(webhook)}\n`;
  layout.keepSecret("publisher", BESIDE.webhook, url);
  if (settings.shape === "host") layout.keepSecret("controller", BESIDE.webhook, url);
}

/** The code works only once, so it is not used unless the key can be kept. */
async function withNewApp(layout: Layout, { github }: SettingsFile, code: string): Promise<SettingsFile> {
  if (layout.has("publisher", BESIDE.appKey)) {
    throw new UsageError(
      `${layout.path("publisher", BESIDE.appKey)} has an App's key already. To replace it, move it away.`,
    );
  }
  const { id, pem } = await registerApp(github.api, code);
  layout.keepSecret("publisher", BESIDE.appKey, pem);
  return writeSettings(layout, { "github.appId": id });
}

function writeHostFolders(layout: Layout): void {
  for (const machine of ["controller", "publisher"] as const) {
    layout.copy("owner", machine, SETTINGS_FILE, BESIDE.approval, BESIDE.trust);
    layout.copyTemplate(`assay-${machine}.service`, machine);
    layout.copyTemplate("install.sh", machine);
  }
}

/** Gives what is left to do by hand. Undefined if the owner has not agreed to the first approval. */
export async function setUp(request: SetupRequest, dialogue: Dialogue): Promise<Step[] | undefined> {
  const { layout, terms, secrets } = request;
  const earlier = await earlierApproval(layout, terms);
  const repository = earlier?.repository ?? terms.repository ?? "";
  // These two refuse a mistyped flag before anything is written.
  await bundleOf(terms);
  if (typeof request.changes.git === "string") await checkRepository(request.changes.git, repository);

  let settings = await writeSettings(layout, request.changes);
  await keepSecrets(request, settings);
  if (secrets.appCode) settings = await withNewApp(layout, settings, secrets.appCode);
  const approval = earlier ?? (await firstApproval(layout, settings, terms, dialogue));
  if (!approval) return undefined;

  const name = nameOnGitHub(repository);
  await writeGitHubFiles(layout, settings, name);
  const isHost = settings.shape === "host";
  layout.write(isHost ? "controller" : "repository", BESIDE.bundle, await bundleOfApproval(layout, approval));
  if (isHost) writeHostFolders(layout);
  else await writeRepository(layout);
  return leftToDo(layout, settings, name);
}
