import type { Scenario } from "../../kit/index.ts";
import { SCOPES } from "../file/scope.ts";
import { gitBases } from "./bases.ts";
import { oddRepositories } from "./odd.ts";
import { providerSearch } from "./providers.ts";
import { gitReads } from "./reads.ts";

export const gitScenarios: readonly Scenario[] = [...SCOPES.map(gitReads), gitBases, oddRepositories, providerSearch];
