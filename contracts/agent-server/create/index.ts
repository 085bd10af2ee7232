import type { Scenario } from "../../kit/index.ts";
import { creationFields } from "./fields.ts";
import { firstRun } from "./first-run.ts";
import { plainCreation } from "./plain.ts";
import { refusedCreation } from "./refusals.ts";
import { repeatedCreation } from "./repeats.ts";
import { titles } from "./titles.ts";
import { worktrees } from "./worktrees.ts";

export const createScenarios: readonly Scenario[] = [
  plainCreation,
  firstRun,
  repeatedCreation,
  titles,
  worktrees,
  refusedCreation,
  creationFields,
];
