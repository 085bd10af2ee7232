import type { Scenario } from "../../kit/index.ts";
import { hookConfig } from "./config.ts";
import { hookEventsScenario } from "./events.ts";
import { hookFaults } from "./faults.ts";
import { hookGuard } from "./guard.ts";
import { hookMessage } from "./message.ts";
import { hookStall } from "./stall.ts";

export const hookScenarios: readonly Scenario[] = [
  hookConfig,
  hookEventsScenario,
  hookGuard,
  hookMessage,
  hookFaults,
  hookStall,
];
