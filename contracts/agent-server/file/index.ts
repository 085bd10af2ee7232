import type { Scenario } from "../../kit/index.ts";
import { archiving } from "./archive.ts";
import { archiveChoice } from "./archive-choice.ts";
import { browsing } from "./browse.ts";
import { confinedPaths } from "./confined.ts";
import { workspaceCookie } from "./cookie.ts";
import { badPaths, uploadOnFullDisk } from "./failures.ts";
import { SCOPES } from "./scope.ts";
import { trajectory } from "./trajectory.ts";
import { transfer } from "./transfer.ts";
import { staticFiles } from "./workspace.ts";

export const fileScenarios: readonly Scenario[] = [
  ...SCOPES.map(transfer),
  ...SCOPES.map(archiving),
  archiveChoice,
  browsing,
  badPaths,
  confinedPaths,
  staticFiles,
  workspaceCookie,
  trajectory,
  uploadOnFullDisk,
];
