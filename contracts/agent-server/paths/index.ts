import type { Scenario } from "../../kit/index.ts";
import { cross } from "./cross.ts";
import { TABLE } from "./table.ts";

export const pathsScenarios: readonly Scenario[] = cross(TABLE);
