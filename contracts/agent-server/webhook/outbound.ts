import type { Scenario } from "../../kit/index.ts";
import { keepsAnswering, noServerError } from "../common/rules.ts";
import { realScenario } from "../real-scenario.ts";
import { changeConsent, consentRules } from "./consent.ts";
import { deleteBeforeRetry, deleteWhileFailing, deletionRules } from "./deletion.ts";
import { deliveryRules, takeTurn } from "./events.ts";
import { failRun, failureRules } from "./failures.ts";
import { changeConversations, noticeRules } from "./notices.ts";
import { startReceivers } from "./receivers.ts";
import { failDeliveries, failNotices, retryRules } from "./retries.ts";
import { holdAnswers, slowRules } from "./slow.ts";
import { telemetryRules } from "./telemetry.ts";

/**
 * The server reads the receivers' addresses at its start, and only one scenario may own a receiver.
 * So this scenario has parts, each in a file with its rules.
 */
export const outbound: Scenario = realScenario({
  id: "WEBHOOK-001",
  title: "Webhooks get every event and notice, and telemetry has only what the user has agreed to",
  scope: "Four webhooks and the HTTP exporter, with receivers that answer, fail or hang. No restart.",
  profile: "webhooks",
  cost: 1,

  async drive(stage) {
    const receivers = await startReceivers(stage);
    const chat = await takeTurn(stage, receivers);
    const fork = await chat.fork("fork:create");
    const child = await changeConversations(stage, receivers, chat);
    await failDeliveries(stage, receivers, child);
    await failNotices(stage, receivers, child);
    await holdAnswers(stage, receivers, child);
    await failRun(stage, receivers, child);
    await changeConsent(stage, receivers);
    await deleteBeforeRetry(stage, receivers, fork);
    await deleteWhileFailing(stage, receivers, chat);
  },

  rules: [
    ...deliveryRules,
    ...noticeRules,
    ...retryRules,
    ...slowRules,
    ...deletionRules,
    ...telemetryRules,
    ...failureRules,
    ...consentRules,
    noServerError("side question"),
    keepsAnswering("pause while held"),
  ],
});
