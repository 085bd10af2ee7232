/** What the webhook is told. */
import { ADVICE, Blocked, messageOf } from "../evidence-schema/blocked.ts";
import type { Commits } from "../github/repository.ts";
import { call, gist } from "../platform/http.ts";
import { clip, count, plain } from "../reports/text.ts";
import type { Day } from "./days.ts";

const SHOWN = 15;

function some(lines: readonly string[], total = lines.length): string[] {
  return [...lines.slice(0, SHOWN), ...(total > SHOWN ? [`  and ${total - SHOWN} more`] : [])];
}

export function dayNotice(
  repository: string,
  { day, result, causes, failed, run }: Day,
  commit: string | undefined,
  since: Commits | undefined,
  report: string | undefined,
): string {
  const state = { pass: "has recovered, and passes", fail: "fails", flaky: "is flaky", blocked: "is blocked" }[result];
  const commits = since?.latest.map(({ sha, subject }) => `  ${sha.slice(0, 10)} ${subject}`) ?? [];
  return [
    `assay, ${day}: ${repository} ${state}${commit ? ` at ${commit.slice(0, 10)}` : ""}.${run ? ` Run ${run}.` : ""}`,
    ...some(failed.map((rule) => `  failed: ${rule}`)),
    ...some(causes.map(({ code, reason }) => `  ${code}: ${reason}`)),
    ...(causes[0] ? [`What to do: ${ADVICE[causes[0].code]}`] : []),
    ...(report ? [`Report: ${report}`] : []),
    ...(since ? [`${count(since.total, "commit")} since the last pass`, ...some(commits, since.total)] : []),
  ]
    .map((line) => clip(plain(line), 400))
    .join("\n");
}

/** Slack reads `<…>` as a link or a mention, even with formatting off. The URL is a secret, so no message names it. */
export async function notify(webhook: string, notice: string): Promise<void> {
  const text = notice.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const body = { text, mrkdwn: false, unfurl_links: false, unfurl_media: false };
  const reply = await call(webhook, { method: "POST", body, seconds: 20 }).catch(messageOf);
  if (typeof reply !== "string" && reply.status < 300) return;
  throw new Blocked("webhook-failed", `The webhook took no notice: ${typeof reply === "string" ? reply : gist(reply)}`);
}
