/** What the owner hands to GitHub: the App's manifest with a page that sends it, and the ruleset. */
import { html } from "hono/html";
import { appManifest } from "../../github/app.ts";
import { hostOf } from "../../github/client.ts";
import { branchRule } from "../../publisher/ruleset.ts";
import type { SettingsFile } from "../../service/api/settings-file.ts";
import type { Layout } from "./layout.ts";

export const APP_PAGE = "create-app.html";
export const RULESET = "ruleset.json";
const MAX_APP_NAME_LENGTH = 34;

/** `name` is OWNER/NAME. */
export async function writeGitHubFiles(
  layout: Layout,
  { github, branch, gate }: SettingsFile,
  name: string,
): Promise<void> {
  const site = `https://${hostOf(github.api)}`;
  const [owner] = name.split("/");
  const manifest = JSON.stringify(
    appManifest(`assay ${name}`.slice(0, MAX_APP_NAME_LENGTH), `${site}/${name}`),
    null,
    2,
  );
  const page = await html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Create assay's GitHub App</title>
<h1>Create assay's GitHub App</h1>
<form method="post" action="${site}/organizations/${owner}/settings/apps/new">
<input type="hidden" name="manifest" value="${manifest}">
<button>${owner} is an organisation</button>
<button formaction="${site}/settings/apps/new">${owner} is my own account</button>
</form>
<p>GitHub then leads you to the repository, with <code>?code=CODE</code> in the address.
Within an hour, run <code>assay setup --app-code CODE</code>. Then install the App on ${name}.</p>
<pre>${manifest}</pre>
</html>
`;
  layout.write("owner", "app-manifest.json", `${manifest}\n`);
  layout.write("owner", APP_PAGE, String(page));
  if (!gate || !github.appId) return;
  layout.write(
    "owner",
    RULESET,
    `${JSON.stringify(branchRule(branch, github.appId, { mergeQueue: true }), null, 2)}\n`,
  );
}
