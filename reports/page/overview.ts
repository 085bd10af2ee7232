/** The top of the page: the verdict, the candidate, the proofs and the failing rules. */
import type { RuleVerdict } from "../../evidence-schema/verdict.ts";
import { failuresAmong, rulesIn, SEVERITIES_WORST_FIRST } from "../failures.ts";
import type { PageData, Proof } from "../page-data.ts";
import { count } from "../text.ts";
import { link, MARKS, make } from "./dom.ts";

const PROPOSED =
  "A proposed rule is checked and shown, but has no part in the result until the owner requires it. Most stand for known faults of the server.";

export function tone({ result, status }: RuleVerdict): string {
  return result === "fail" && status === "proposed" ? "proposed" : result;
}

function proofItem({ name, signer, says, digest, flaw }: Proof): HTMLElement {
  const mark = make("b", flaw ? "blocked" : "pass", `${flaw ? MARKS.blocked : MARKS.pass} ${name}`);
  return make(
    "li",
    "",
    mark,
    make("span", "", flaw ?? `The ${signer} signed ${says}.`),
    make("code", "dim", digest?.slice(0, 12)),
  );
}

export function severityBadge({ severity }: RuleVerdict): HTMLElement | undefined {
  return severity && make("span", `severity ${severity}`, severity);
}

function failing(rule: RuleVerdict): HTMLElement {
  const name = link(rule.id, tone(rule), `${MARKS.fail} ${rule.id}`);
  return make("li", "", name, severityBadge(rule), " ", rule.symptom ?? rule.promise);
}

/** One group for each severity. The gravest is open, unless a failure that counts needs the room. */
function proposedFailures(failed: readonly RuleVerdict[]): HTMLElement | undefined {
  const proposed = failed.filter(({ status }) => status === "proposed");
  if (proposed.length === 0) return undefined;
  const groups = SEVERITIES_WORST_FIRST.flatMap((severity) => {
    const rules = proposed.filter((rule) => rule.severity === severity);
    const title = make("summary", "", `${count(rules.length, "rule")} of ${severity ?? "no stated"} severity`);
    const group = make("details", "", title, make("ul", "group", ...rules.map(failing)));
    return rules.length > 0 ? Object.assign(group, { open: rules[0] === failed[0] }) : [];
  });
  return make("section", "known", make("h2", "", "Proposed rules that failed"), make("p", "dim", PROPOSED), ...groups);
}

/** It stays in view, so that no part of the page is read without the result. */
export function banner({ verdict: { result, blockers, selfApproved } }: PageData): HTMLElement {
  const why =
    result === "blocked" ? ` Neither pass nor fail (${blockers[0]?.code}). No tick on this page is a pass.` : "";
  const whose = selfApproved ? " Self-approved, with throw-away keys." : "";
  return make("div", "banner", make("b", result, result.toUpperCase()), why, make("span", "dim", whose));
}

export function overview({ verdict, summary, facts, proofs }: PageData): HTMLElement {
  const failed = failuresAmong(rulesIn(verdict));
  const required = failed.filter(({ status }) => status === "required");
  const blockers = verdict.blockers.map(({ code, reason, advice }) =>
    make("li", "", make("b", "blocked", code), ` ${reason} `, make("span", "dim", `What to do: ${advice}`)),
  );
  const table = facts.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]);
  return make(
    "header",
    "",
    make("h1", "", make("span", `badge ${verdict.result}`, verdict.result), " ", summary),
    make("ul", "problems", ...blockers, ...required.map(failing)),
    proposedFailures(failed),
    make("section", "", make("h2", "", "The run"), make("dl", "", ...table)),
    make("section", "", make("h2", "", "The chain of proofs"), make("ol", "proofs", ...proofs.map(proofItem))),
  );
}
