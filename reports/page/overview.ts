/** The top of the page: the verdict, the candidate, the proofs and the failing rules. */
import type { RuleVerdict } from "../../evidence-schema/verdict.ts";
import type { PageData, Proof } from "../page-data.ts";
import { link, MARKS, make } from "./dom.ts";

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

function failing(rule: RuleVerdict): HTMLElement {
  const name = `${MARKS.fail} ${rule.id}${rule.status === "proposed" ? " (proposed)" : ""}`;
  return make("li", "", link(rule.id, tone(rule), name), " ", rule.promise);
}

export function overview({ verdict, summary, facts, proofs }: PageData): HTMLElement {
  const failed = verdict.scenarios.flatMap(({ rules }) => rules).filter(({ result }) => result === "fail");
  const ordered = ["required", "proposed"].flatMap((status) => failed.filter((rule) => rule.status === status));
  const blockers = verdict.blockers.map(({ code, reason, advice }) =>
    make("li", "", make("b", "blocked", code), ` ${reason} `, make("span", "dim", `What to do: ${advice}`)),
  );
  const table = facts.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]);
  return make(
    "header",
    "",
    make("h1", "", make("span", `badge ${verdict.result}`, verdict.result), " ", summary),
    make("ul", "problems", ...blockers, ...ordered.map(failing)),
    make("section", "", make("h2", "", "The run"), make("dl", "", ...table)),
    make("section", "", make("h2", "", "The chain of proofs"), make("ol", "proofs", ...proofs.map(proofItem))),
  );
}
