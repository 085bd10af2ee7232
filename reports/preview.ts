/** A preview for people. Its first line and its result both say that it is no verdict. */
import type { Evidence } from "../evidence-schema/evidence.ts";
import type { Preview } from "../evidence-schema/preview.ts";
import { nameScenarios } from "./scenario-names.ts";
import { describeContract } from "./summary.ts";
import { blockerLines, COLOURS, scenarioList, type TerminalOptions, tableLines } from "./terminal.ts";
import { clip, count, plain } from "./text.ts";

const FAILURES_NAMED = 10;

function outcomeOf({ wouldBe, previewed }: Preview): string {
  if (wouldBe === "blocked") return "would be blocked.";
  const required = previewed.flatMap(({ rules }) => rules).filter(({ status }) => status === "required");
  if (wouldBe === "pass") return `would pass, with ${count(required.length, "required rule")}.`;
  const failed = required.filter(({ result }) => result === "fail").map(({ id }) => id);
  const more = failed.length > FAILURES_NAMED ? ", and more" : "";
  return `would fail: ${failed.slice(0, FAILURES_NAMED).join(", ")}${more}.`;
}

function allScenariosOf({ leftOut, needNewRun, previewed }: Preview): string[] {
  return [...leftOut, ...needNewRun.map(({ scenario }) => scenario), ...previewed.map(({ id }) => id)];
}

function describeLeftOut(preview: Preview): string | undefined {
  if (preview.leftOut.length === 0) return undefined;
  return `by the old run, and in need of a new run: ${nameScenarios(preview.leftOut, allScenariosOf(preview))}`;
}

/** Scenarios with the same reason share their lines. */
function newRunLines(preview: Preview): string[] {
  const reasons = new Set(preview.needNewRun.map(({ reason }) => reason));
  return [...reasons].flatMap((reason) => {
    const ids = preview.needNewRun.filter((each) => each.reason === reason).map(({ scenario }) => scenario);
    return [`  Needs a new run: ${nameScenarios(ids, allScenariosOf(preview))}`, `    ${clip(plain(reason), 1000)}`];
  });
}

export async function renderPreview(preview: Preview, evidence: Evidence, options: TerminalOptions): Promise<string> {
  const { paint } = options;
  const lines = [
    paint("bold", preview.notice),
    "",
    ...(await scenarioList(preview.previewed, evidence, options)),
    ...tableLines([
      ["Contract", describeContract(preview)],
      ["Package", preview.package],
      ["Left out", describeLeftOut(preview)],
    ]),
    "",
    `${paint("bold", "PREVIEW, NO VERDICT")}  This record ${paint(COLOURS[preview.wouldBe], outcomeOf(preview))}`,
    ...newRunLines(preview),
    ...blockerLines(preview.blockers, paint),
  ];
  return `\n${lines.join("\n").replace(/\n{3,}/g, "\n\n")}\n`;
}
