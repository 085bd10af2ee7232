import type { Scenario } from "../../kit/index.ts";
import { badArtifacts } from "./artifacts.ts";
import { backendLife } from "./backend.ts";
import { damagedExtensions } from "./damage.ts";
import { faultyBackends } from "./faults.ts";
import { fromGit } from "./from-git.ts";
import { installation } from "./install.ts";
import { badPackages } from "./manifests.ts";
import { overlappingLists } from "./overlap.ts";
import { bridgedRequests } from "./requests.ts";
import { appSessions } from "./sessions.ts";
import { bridgedSockets } from "./sockets.ts";

/** The scenarios that force an install come first, since a backend that a failed scenario leaves running would stop them. */
export const extensionScenarios: readonly Scenario[] = [
  installation,
  fromGit,
  badPackages,
  damagedExtensions,
  overlappingLists,
  backendLife,
  badArtifacts,
  appSessions,
  bridgedRequests,
  bridgedSockets,
  faultyBackends,
];
