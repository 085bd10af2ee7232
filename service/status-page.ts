/** The overview as a web page. It has no script, and every value in it is escaped. */
import { createHash } from "node:crypto";
import { html, raw } from "hono/html";
import { headline, type Section, sectionsOf } from "../reports/overview.ts";
import { plain } from "../reports/text.ts";
import type { Overview } from "./api/overview.ts";

const STYLE = `
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h2 { font-size: 1.1rem; margin: 1.8rem 0 0.4rem; }
.rows { max-height: 26rem; overflow: auto; }
table { border-collapse: collapse; font: 13px/1.5 ui-monospace, monospace; }
td { padding: 0.1rem 1.4rem 0.1rem 0; vertical-align: top; }
td:not(:last-child) { white-space: nowrap; }
.good { color: light-dark(#11632b, #6fdd8b); font-weight: 600; }
.bad { color: light-dark(#b3151f, #ff8b8b); font-weight: 600; }
.unsure { color: light-dark(#855a00, #e8bb4a); font-weight: 600; }
`;

export const PAGE_POLICY = `default-src 'none'; frame-ancestors 'none'; style-src 'sha256-${createHash("sha256").update(STYLE).digest("base64")}'`;

const TONES = new Map([
  ["pass", "good"],
  ["fail", "bad"],
  ["flaky", "bad"],
  ["missed", "bad"],
  ["blocked", "unsure"],
]);

type Markup = ReturnType<typeof html>;

function rowOf(cells: readonly string[]): Markup {
  return html`<tr>${cells.map((cell) => html`<td class="${TONES.get(cell)}">${plain(cell)}</td>`)}</tr>`;
}

function sectionOf({ title, rows, note }: Section): Markup {
  return html`<h2>${title}</h2><div class="rows" tabindex="0"><table>${rows.map(rowOf)}</table></div><p>${note}</p>`;
}

export async function statusPage(overview: Overview): Promise<string> {
  const { troubles, approval, at } = overview;
  const page = await html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="refresh" content="60">
<title>assay: ${approval?.repository}</title>
<style>${raw(STYLE)}</style>
<h1>assay: ${approval?.repository}</h1>
<p class="${troubles.length > 0 ? "bad" : "good"}">${headline(overview)}</p>
<ul>${troubles.map(({ reason, advice }) => html`<li>${plain(reason)}<br>What to do: ${advice}</li>`)}</ul>
${sectionsOf(overview, true).map(sectionOf)}
<p>As of ${at}. These results are the controller's own. The publisher judges each one again before it posts.</p>
</html>`;
  return String(page);
}
