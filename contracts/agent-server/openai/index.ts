import type { Scenario } from "../../kit/index.ts";
import { chatCompletions } from "./chat.ts";
import { refusals } from "./refusals.ts";
import { responses } from "./responses.ts";
import { reuse } from "./reuse.ts";
import { consent, stops } from "./stops.ts";

export const openaiScenarios: readonly Scenario[] = [reuse, chatCompletions, responses, refusals, stops, consent];
