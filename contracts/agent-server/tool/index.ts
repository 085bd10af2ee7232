import type { Scenario } from "../../kit/index.ts";
import { severalCalls } from "./batch.ts";
import { fileEditor } from "./editor.ts";
import { searchTools } from "./search.ts";
import { terminals } from "./terminal.ts";

export const toolScenarios: readonly Scenario[] = [...terminals, fileEditor, searchTools, severalCalls];
