import type { Scenario } from "../../kit/index.ts";
import { severalCalls } from "./batch.ts";
import { fileEditor } from "./editor.ts";
import { searchTools } from "./search.ts";
import { defaultTerminal, subprocessTerminal } from "./terminal.ts";

export const toolScenarios: readonly Scenario[] = [
  defaultTerminal,
  subprocessTerminal,
  fileEditor,
  searchTools,
  severalCalls,
];
