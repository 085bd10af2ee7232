/** Consent to telemetry. Each conversation has a user of its own, by which its report is known. */
import {
  all,
  broken,
  edit,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  proof,
  type Rule,
  rule,
  type Stage,
} from "../../kit/index.ts";
import { endOf } from "../checks.ts";
import { Chat, post } from "../client.ts";
import { Anything } from "../schemas.ts";
import { allowNotices, allowText, type Receivers, receiver } from "./receivers.ts";
import { reports } from "./reports.ts";

export async function changeConsent(stage: Stage, receivers: Receivers): Promise<void> {
  const { telemetry } = receivers;
  const create = async (name: string): Promise<Chat> => {
    const chat = await Chat.start(stage, { name, settings: { user_id: `user-${name}` } });
    await allowNotices(receivers, chat, 1);
    return chat;
  };
  const choose = (label: string, misc: object): Promise<unknown> =>
    stage.json(label, post("/api/settings", { misc_settings_diff: misc }, "PATCH"), 200, Anything);

  // The exporter sends one batch at a time, so reports are queued while this answer is held.
  await receiver(stage, "telemetry", [{ status: 500 }, { held: true }]);
  await create("retried");
  await allowText(telemetry, "user-retried", 2);
  await create("queued");
  await choose("deny", { telemetry: { consent: "denied" } });
  await create("denied");
  await choose("deny in the old form", {
    telemetry: { consent: "unset" },
    app_preferences: { user_consents_to_analytics: false },
  });
  await create("declined");
  await choose("grant", { telemetry: { consent: "granted" } });
  await telemetry.release();
  await create("granted");
  await allowText(telemetry, "user-granted");
}

function attemptsAre(record: Observed, user: string, count: number): Finding {
  const value = reports(record).filter((report) => report.value.distinct_id === user).length;
  return equal(`as the number of reports about ${user}`, { value, at: endOf(record) }, count);
}

/** Reports leave in order, so the last one shows that an earlier one is not still on its way. */
function isNotReported(record: Observed, user: string): Finding {
  const sent = reports(record);
  const report = sent.find(({ value }) => value.distinct_id === user);
  const hasLater = sent.some(({ value }) => value.distinct_id === "user-granted");
  return all(
    report ? broken(`no report about ${user}`, report.value.event, report.at) : HOLDS,
    proof("a later report", hasLater),
  );
}

export const consentRules: readonly Rule[] = [
  rule({
    name: "telemetry-retries",
    promise: "Telemetry that its endpoint has refused is sent again, until the endpoint accepts it",
    symptom: "Telemetry that its endpoint had refused was not sent again until it was accepted",
    severity: "low",
    basis: "docs",
    wrongCases: [edit.drop("telemetry", { contains: "user-retried", index: -1 })],
    check: (record) => attemptsAre(record, "user-retried", 2),
  }),
  rule({
    name: "denial-stops-telemetry",
    promise: "Once the user has denied consent in the settings, no telemetry is sent, whatever the operator's default",
    symptom: "Telemetry was sent after the user had denied consent",
    severity: "critical",
    basis: "docs",
    wrongCases: [edit.replace("telemetry", "user-retried", "user-denied", { contains: "user-retried", index: 0 })],
    check: (record) => isNotReported(record, "user-denied"),
  }),
  rule({
    name: "old-denial-stops-telemetry",
    promise: "A denial in the older setting user_consents_to_analytics stops telemetry while the newer one is unset",
    symptom: "Telemetry was sent though the user had denied consent in user_consents_to_analytics",
    severity: "critical",
    basis: "docs",
    wrongCases: [edit.replace("telemetry", "user-retried", "user-declined", { contains: "user-retried", index: 0 })],
    check: (record) => isNotReported(record, "user-declined"),
  }),
  rule({
    name: "denial-discards-queue",
    promise: "Telemetry that is queued when the user denies consent is never sent, even after a new consent",
    symptom: "Telemetry that was queued when the user denied consent was sent later",
    severity: "critical",
    basis: "docs",
    wrongCases: [edit.replace("telemetry", "user-retried", "user-queued", { contains: "user-retried", index: 0 })],
    check: (record) => isNotReported(record, "user-queued"),
  }),
  rule({
    name: "consent-resumes-telemetry",
    promise: "Telemetry is sent again as soon as the user grants consent in the settings",
    symptom: "Telemetry was not sent after the user had granted consent",
    severity: "low",
    basis: "docs",
    wrongCases: [edit.drop("telemetry", "user-granted")],
    check: (record) => attemptsAre(record, "user-granted", 1),
  }),
];
