import type { Scenario } from "../../kit/index.ts";
import { SCOPES } from "../file/scope.ts";
import { ownCommands } from "./conversation.ts";
import { execution } from "./execute.ts";
import { commandHistory } from "./history.ts";
import { largeResult } from "./large.ts";
import { bashSocket } from "./socket.ts";
import { stalledBashClient } from "./stall.ts";
import { hardToEnd, stopCommand } from "./stop.ts";

export const bashScenarios: readonly Scenario[] = [
  hardToEnd,
  ...SCOPES.map(execution),
  ...SCOPES.map(stopCommand),
  ownCommands,
  largeResult,
  ...SCOPES.map(commandHistory),
  bashSocket,
  stalledBashClient,
];
