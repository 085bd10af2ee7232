/** Checks what must be done by hand on GitHub: the App and its permissions, the token, and the ruleset. */
import * as z from "zod";
import { APP_PERMISSIONS } from "../../github/app.ts";
import { Changes } from "../../github/changes.ts";
import { type App, GitHub } from "../../github/client.ts";
import { People } from "../../github/people.ts";
import { headOf } from "../../github/repository.ts";
import { GATE_CHECK } from "../../publisher/gate-check.ts";
import { count } from "../../reports/text.ts";
import { type Diagnosis, diagnose, unchecked } from "./diagnosis.ts";

export interface Place {
  readonly repository: string;
  readonly branch: string;
  readonly gate: boolean;
  say(text: string): void;
}

const Rules = z.array(
  z.object({
    type: z.string(),
    parameters: z
      .object({
        strict_required_status_checks_policy: z.boolean().optional(),
        required_status_checks: z
          .array(z.object({ context: z.string(), integration_id: z.int().nullish() }))
          .optional(),
      })
      .optional(),
  }),
);

async function checkApp(github: GitHub, app: App, { branch, gate }: Place): Promise<string> {
  const granted = await github.grantedTo(app);
  const needed = Object.entries(APP_PERMISSIONS).filter(([name]) => gate || ["checks", "contents"].includes(name));
  const lacking = needed.filter(([name, level]) => granted[name] !== level && granted[name] !== "write");
  if (lacking.length > 0)
    throw new Error(`The installation lacks ${lacking.map((pair) => pair.join(": ")).join(", ")}.`);
  const head = await headOf(github, branch);
  return `App ${app.id} may post checks${gate ? " and read pull requests" : ""}, and ${branch} is at ${head}`;
}

async function diagnoseRuleset(github: GitHub, app: App, { branch }: Place): Promise<Diagnosis> {
  const pages = await github.pages(`rules/branches/${encodeURIComponent(branch)}?per_page=100`, Rules).catch(() => []);
  const rules = pages.flat();
  const isOurs = ({ context }: { context: string }): boolean => context === GATE_CHECK.name;
  const { parameters } = rules.find((rule) => rule.parameters?.required_status_checks?.some(isOurs)) ?? {};
  if (!parameters)
    return unchecked("ruleset", `no ruleset requires "${GATE_CHECK.name}" on ${branch}, so the check only advises`);
  const hasQueue = rules.some(({ type }) => type === "merge_queue");
  const check = (): string => {
    if (parameters.required_status_checks?.find(isOurs)?.integration_id !== app.id) {
      throw new Error(`The ruleset takes "${GATE_CHECK.name}" from other sources than App ${app.id}.`);
    }
    if (!hasQueue && !parameters.strict_required_status_checks_policy) {
      throw new Error("The ruleset is not strict and has no merge queue, so a stale green could merge.");
    }
    return `requires "${GATE_CHECK.name}" from App ${app.id}, ${hasQueue ? "with a merge queue" : "strictly"}`;
  };
  return diagnose("ruleset", check, "Replace it with the ruleset from `assay setup` or `assay readiness`.");
}

export async function diagnoseApp(app: App, place: Place): Promise<Diagnosis[]> {
  const github = new GitHub({ ...app, gate: place.gate }, place.repository, place.say);
  const fix =
    "Install the App on the repository. A permission that was added holds once the installation's owner has accepted it.";
  const ofApp = await diagnose("github", () => checkApp(github, app, place), fix);
  return ofApp.result === "ok" && place.gate ? [ofApp, await diagnoseRuleset(github, app, place)] : [ofApp];
}

export async function checkReadToken(api: string, token: string, { repository, branch, say }: Place): Promise<string> {
  const github = new GitHub({ api, token }, repository, say);
  const pulls = (await new Changes(github, branch).open()).flatMap((change) => (change.inMergeQueue ? [] : change));
  const people = new People(github);
  await people.retryRequests();
  if (pulls[0]) await people.mayWrite(pulls[0].author);
  return `reads the ${count(pulls.length, "open pull request")} into ${branch}`;
}
