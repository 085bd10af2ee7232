/** Checks one folder of `assay setup`, and what that left to do by hand. What the folder holds decides what can be checked. */
import { existsSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { readAppKey, readGitHubToken } from "../../github/credentials.ts";
import { keyFiles, readApproval, readToken, readTrust, tokenFile } from "../../platform/inputs.ts";
import { ServiceClient } from "../../service/api/client.ts";
import { BESIDE, beside, readSettings, type SettingsFile } from "../../service/api/settings-file.ts";
import { Layout } from "../setup/layout.ts";
import { readerOf } from "../setup/left-to-do.ts";
import { type Diagnosis, diagnose, unchecked } from "./diagnosis.ts";
import { checkReadToken, diagnoseApp, type Place } from "./github.ts";
import { doctor } from "./machine.ts";
import { smokeTest } from "./smoke-test.ts";

function missing(name: string, detail: string, flag: string): Diagnosis {
  return { name, result: "fault", detail, fix: `Run \`assay setup\` again with ${flag}, as it says at its end.` };
}

async function diagnoseAppAt(
  keyFile: string | undefined,
  { github }: SettingsFile,
  place: Place,
): Promise<Diagnosis[]> {
  if (!github.appId) return [missing("github", "There is no GitHub App yet.", "--app-code")];
  if (!keyFile) return [unchecked("github", "the App's key is on the publisher's machine")];
  return diagnoseApp({ api: github.api, id: github.appId, key: await readAppKey(keyFile) }, place);
}

/** `file` is undefined if the folder that holds the token has been moved to another machine. */
async function diagnoseTokenAt(file: string | undefined, { github }: SettingsFile, place: Place): Promise<Diagnosis> {
  if (!file) return unchecked("token", "the token that reads pull requests is on another machine");
  if (!existsSync(file)) return missing("token", "There is no token that reads pull requests.", "--github-token");
  return diagnose("token", async () => checkReadToken(github.api, await readGitHubToken(file), place));
}

export async function diagnoseSetup(file: string, say: (text: string) => void): Promise<Diagnosis[]> {
  const settings = await readSettings(file);
  const { branch, gate, url, workers } = settings;
  const own = (name: string): string => beside(file, name);
  const owners = await readTrust([own(BESIDE.trust)]);
  const approval = await readApproval(own(BESIDE.approval), owners);
  const place = { repository: approval.predicate.repository ?? "", branch, gate, say };

  // The owner's folder has the other machines' folders beside it, until they are moved.
  const folder = dirname(resolve(file));
  const others = basename(folder) === "owner" ? new Layout(dirname(folder)) : undefined;
  const isController = existsSync(own(keyFiles(BESIDE.keys, "controller").secret));
  const appKey = [own(BESIDE.appKey), others?.path("publisher", BESIDE.appKey)].find(
    (path) => path && existsSync(path),
  );
  const reader = readerOf(settings);
  const tokenBeside = others?.hasMoved(reader) ? undefined : others?.path(reader, BESIDE.githubToken);

  const found: Diagnosis[] = [];
  if (isController) {
    const [trust, bundle, keys] = [BESIDE.trust, BESIDE.bundle, BESIDE.keys].map(own);
    found.push(...(await doctor({ approval: own(BESIDE.approval), trust, bundle, keys, workers })));
  }
  found.push(...(await diagnoseAppAt(appKey, settings, place)));
  if (gate) found.push(await diagnoseTokenAt(isController ? own(BESIDE.githubToken) : tokenBeside, settings, place));
  if (!url || isController) return found;

  const operatorToken = own(tokenFile(BESIDE.keys, "operator"));
  if (existsSync(operatorToken)) {
    const controller = new ServiceClient(url, await readToken(operatorToken));
    const ofService = await smokeTest({
      controller,
      owners,
      approval,
      deployment: undefined,
      app: undefined,
      branch,
      say,
    });
    return [...found, ...ofService.filter(({ name }) => name !== "github")];
  }
  const controller = new ServiceClient(url, await readToken(own(tokenFile(BESIDE.keys, "publisher"))));
  return [
    ...found,
    await diagnose("controller", async () => `follows ${(await controller.state()).follows}, at ${url}`),
  ];
}
