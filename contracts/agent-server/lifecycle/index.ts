import type { Scenario } from "../../kit/index.ts";
import { laterAnalyzer } from "./analyzer.ts";
import { branches } from "./branches.ts";
import { deletedChat } from "./deletion.ts";
import { titleAndTags } from "./labels.ts";
import { leftovers } from "./leftovers.ts";
import { batchReads } from "./reads.ts";
import { resendModes } from "./resend.ts";
import { choicesSurvive } from "./restart.ts";

export const lifecycleScenarios: readonly Scenario[] = [
  batchReads,
  titleAndTags,
  deletedChat,
  leftovers,
  branches,
  resendModes,
  laterAnalyzer,
  choicesSurvive,
];
