/** The GitHub ruleset that makes the gate's check required. */
import { hostOf, nameOnGitHub } from "../github/client.ts";
import { GATE_CHECK } from "./gate-check.ts";

/** GitHub ejects an entry that has no result after the time-out, so that must outlast a short outage. */
const MERGE_QUEUE = {
  check_response_timeout_minutes: 180,
  grouping_strategy: "ALLGREEN",
  max_entries_to_build: 5,
  max_entries_to_merge: 5,
  merge_method: "SQUASH",
  min_entries_to_merge: 1,
  min_entries_to_merge_wait_minutes: 0,
};

/** Without a merge queue the rule is strict, because the publisher withdraws a stale green only at its next poll. */
export function branchRule(branch: string, app: number, { mergeQueue }: { mergeQueue?: boolean }): object {
  const checks = [{ context: GATE_CHECK.name, integration_id: app }];
  const parameters = { required_status_checks: checks, strict_required_status_checks_policy: !mergeQueue };
  const required = { type: "required_status_checks", parameters };
  return {
    name: GATE_CHECK.name,
    target: "branch",
    enforcement: "active",
    conditions: { ref_name: { include: [`refs/heads/${branch}`], exclude: [] } },
    rules: mergeQueue ? [required, { type: "merge_queue", parameters: MERGE_QUEUE }] : [required],
  };
}

/** The command that creates a ruleset, up to its `--input`. */
export function rulesetCommand(repository: string, api: string): string[] {
  const host = hostOf(api);
  const ofEnterprise = host === "github.com" ? [] : ["--hostname", host];
  return ["gh", "api", ...ofEnterprise, `repos/${nameOnGitHub(repository)}/rulesets`];
}
