/** The starter's contract with a second scenario, which begins when NOTES-001 has ended. */
import { starterWith } from "./starter.ts";

export const READY_STEP = 'await stage.request("ready", { method: "GET", path: "/ready" });';

/** Waits for a frame that never comes, for this long. */
export const waitingStep = (ms) =>
  `await (await stage.socket("quiet", { path: "/feed" }, Note)).allow(() => false, ${ms});`;

/** `steps` are the second scenario's. `edits` are as for `starterWith`. */
export function twoScenarios(steps, ...edits) {
  const second = `const second = scenario({
    id: "SECOND-001", title: "A second scenario", scope: "", alone: true, stoppedBy: ["announces-nothing"],
    async drive(stage) { ${steps} },
    rules: [],
  });`;
  return starterWith(["export default", `${second}\nexport default`], ["[notes] }", "[notes, second] }"], ...edits);
}
