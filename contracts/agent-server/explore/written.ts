/** A sequence for people to read. */
import type { Sequence, Step } from "./sequence.ts";

function inWords(step: Step): string {
  const details = [
    step.do === "ask" && `${step.answer}${step.held ? ", held" : ""}`,
    step.do === "policy" && (step.confirm ? "confirm" : "no confirming"),
    step.do === "connect" && `${step.socket}${step.after === undefined ? "" : ` after ${step.after}`}`,
    step.chat && `chat ${step.chat}`,
  ].filter(Boolean);
  return details.length > 0 ? `${step.do} (${details.join("; ")})` : step.do;
}

export function oneLine({ steps, twin, ...options }: Sequence): string {
  const set = Object.entries(options).flatMap(([name, value]) => (value ? name : []));
  const line = [set.length > 0 ? `create (${set.join(", ")})` : "create", ...steps.map(inWords)].join(" → ");
  return twin ? `${line}; then its twin, with: ${twin}` : line;
}

function literal(value: object): string {
  const members = Object.entries(value).flatMap(([name, member]) =>
    member === undefined ? [] : `${name}: ${JSON.stringify(member)}`,
  );
  return members.join(", ");
}

/** `notes` become comments, so each must be one line. */
export function scenarioFile(id: string, { steps, ...options }: Sequence, notes: readonly string[]): string {
  return [
    ...notes.map((note) => `// ${note}`),
    "// This file belongs in contracts/agent-server/explore/.",
    'import { explored } from "./index.ts";',
    "",
    `export default explored("${id}", {`,
    ...(literal(options) ? [`  ${literal(options)},`] : []),
    "  steps: [",
    ...steps.map((step) => `    { ${literal(step)} },`),
    "  ],",
    "});",
    "",
  ].join("\n");
}
