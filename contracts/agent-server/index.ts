import { contract, type Scenario } from "../kit/index.ts";
import { agentScenarios } from "./agent/index.ts";
import { deferredInit, routesNeedKey } from "./auth/keys.ts";
import { bashScenarios } from "./bash/index.ts";
import { boundaryScenarios } from "./boundary/index.ts";
import { interruptCall, interruptCommand } from "./cancel/interrupt.ts";
import { pauseHeld, pauseStops } from "./cancel/pause.ts";
import { oldPython, python, typescript } from "./clients/released.ts";
import { withLastStep } from "./common/last-step.ts";
import { COMMON_RULES } from "./common/rules.ts";
import { condenseScenarios } from "./condense/index.ts";
import { acceptOrReject, confirmRestart, onlyConsentRuns, policyApplies } from "./confirm/consent.ts";
import { noteMeanwhile } from "./confirm/note.ts";
import { createScenarios } from "./create/index.ts";
import { extensionScenarios } from "./extension/index.ts";
import { fileScenarios } from "./file/index.ts";
import { forkAbilities, forkCopy } from "./fork/forks.ts";
import { gitScenarios } from "./git/index.ts";
import { withdrawal } from "./grant/withdrawal.ts";
import { hookScenarios } from "./hook/index.ts";
import { launch } from "./launch.ts";
import { legacyEvents } from "./legacy/events.ts";
import { legacyKinds } from "./legacy/kinds.ts";
import { lifecycleScenarios } from "./lifecycle/index.ts";
import { mcpScenarios } from "./mcp/index.ts";
import noise from "./noise.json" with { type: "json" };
import { openaiScenarios } from "./openai/index.ts";
import { eventFilters } from "./page/filters.ts";
import { badParameters, conversationList } from "./page/parameters.ts";
import { pathsScenarios } from "./paths/index.ts";
import { pluginScenarios } from "./plugin/index.ts";
import { malformedAnswers, providerErrors, providerRetries } from "./provider/errors.ts";
import { requestHistory } from "./provider/requests.ts";
import { messageWhileBusy, slowRunStallsNothing } from "./run/busy.ts";
import { iterationLimit, oneRunAtATime, runLimit } from "./run/once.ts";
import { secretLeaks } from "./secret/leaks.ts";
import { secretDelivery, secretRestart } from "./secret/secrets.ts";
import { serverScenarios } from "./server/index.ts";
import { settingsScenarios } from "./settings/index.ts";
import { settingsRestart } from "./settings/restart.ts";
import { LEGACY, SESSION } from "./sockets/channel.ts";
import { deletion, neighbours, stalledClient } from "./sockets/clients.ts";
import { anyText, liveDelivery, longReplay, oversize, surrogate } from "./sockets/delivery.ts";
import { socketKeys } from "./sockets/keys.ts";
import { damagedFiles, fullDisk } from "./store/damage.ts";
import { acknowledgedWrites, killDuringRun } from "./store/kill.ts";
import { lateMessage, lateSwitch } from "./store/late.ts";
import { largeStore, oldStore } from "./store/old.ts";
import { promptAfterRestart } from "./store/prompt.ts";
import { sharedStore } from "./store/shared.ts";
import { streamedItems } from "./stream/items.ts";
import { legacyDeltas, streamingParity } from "./stream/parity.ts";
import { surface } from "./surface.ts";
import { toolScenarios } from "./tool/index.ts";
import { usageScenarios } from "./usage/index.ts";
import { webhookScenarios } from "./webhook/index.ts";
import { replay } from "./ws/replay.ts";
import { restart } from "./ws/restart.ts";

const onBothSockets = [longReplay, anyText, neighbours, deletion].flatMap((make) => [SESSION, LEGACY].map(make));

const features = [
  ...bashScenarios,
  ...fileScenarios,
  ...gitScenarios,
  ...settingsScenarios,
  ...hookScenarios,
  ...mcpScenarios,
  ...pluginScenarios,
  ...extensionScenarios,
  ...agentScenarios,
  ...webhookScenarios,
  ...openaiScenarios,
  ...serverScenarios,
  ...usageScenarios,
  ...condenseScenarios,
  ...toolScenarios,
  ...createScenarios,
  ...pathsScenarios,
  ...lifecycleScenarios,
];

function restartsMainServer({ restarts = false, profile }: Scenario): boolean {
  return restarts && profile === undefined;
}

/** On each server, scenarios begin in this order. Those that restart come late, so that they wait least and share restarts. */
const scenarios = [
  // This scenario needs the server alone, which costs least before any other scenario has begun.
  liveDelivery(SESSION),
  python,
  oldPython,
  typescript,

  replay,
  legacyEvents,
  legacyKinds,
  messageWhileBusy,
  slowRunStallsNothing,
  providerErrors,
  acceptOrReject,
  onlyConsentRuns,
  noteMeanwhile,
  streamedItems,
  secretDelivery,
  secretLeaks,
  streamingParity,
  oneRunAtATime,
  iterationLimit,
  eventFilters,
  badParameters,
  pauseStops,
  interruptCommand,
  policyApplies,
  legacyDeltas,
  providerRetries,
  malformedAnswers,
  requestHistory,
  forkCopy,
  forkAbilities,
  withdrawal,
  routesNeedKey,
  liveDelivery(LEGACY),
  ...onBothSockets,
  stalledClient(SESSION),
  oversize,
  surrogate,
  socketKeys("WS-KEY-001", { session: "/sockets/session/ID?after_seq=-1" }),
  socketKeys("AUTH-SOCKET-001", {
    legacy: "/sockets/events/ID?resend_mode=all",
    bash: "/sockets/bash-events?resend_mode=all",
  }),
  ...features.filter((each) => !restartsMainServer(each)),
  // Far from its twin on the session socket, since the judge holds the large record of each while that scenario lasts.
  stalledClient(LEGACY),
  // These three restart twice, so they begin before the scenarios that restart once.
  acknowledgedWrites,
  confirmRestart,
  secretRestart,
  restart,
  lateMessage,
  lateSwitch,
  pauseHeld,
  interruptCall,
  killDuringRun,
  promptAfterRestart,
  ...features.filter(restartsMainServer),
  settingsRestart,
  damagedFiles,
  oldStore,
  largeStore,
  ...boundaryScenarios,
  conversationList,
  runLimit,
  deferredInit,
  fullDisk,
  // This scenario kills its server, so it comes last.
  sharedStore,
];

/** The order of the servers. It lets two lanes take about the same time. */
const PROFILES = [undefined, "dormant", "defaults", "webhooks", "own-settings", "one-run", "small-disk"];

/** A rule is proposed, and not required, if release 1.58.2 or 1.57.0 breaks it. docs/findings.md lists those rules. */
export const definition = {
  name: "openhands-agent-server",
  version: "4",
  goodRelease: "1.58.2",
  launch,
  surface,
  noise,
  rules: COMMON_RULES,
  scenarios: scenarios.toSorted((a, b) => PROFILES.indexOf(a.profile) - PROFILES.indexOf(b.profile)).map(withLastStep),
};

export default contract(definition);
