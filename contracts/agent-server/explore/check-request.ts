/** What each model call of an explored sequence must have. */
import { broken } from "../../kit/index.ts";
import { flawInRequest } from "../model-requests.ts";
import { blameModel, blamePrompts, blameRequestFlaw } from "./blame.ts";
import { REASON } from "./script.ts";
import type { Call, Report, State } from "./state.ts";

function checkModelAndKey(state: State, { request: { value, at }, authorized }: Call, report: Report): void {
  const expected = `a call for ${state.model.value} with the key`;
  if (!authorized) {
    report("request-uses-model", broken(expected, `a call for ${value.model} without the key`, at));
  } else if (!value.model.includes(state.model.value)) {
    report(blameModel(state, value.model), broken(expected, `a call for ${value.model}`, at));
  }
}

function checkForm(state: State, { request }: Call, report: Report): void {
  const flaw = flawInRequest(request);
  if (flaw) report(blameRequestFlaw(state, flaw), flaw.failure);
  const prompts = request.value.messages.filter(({ role }) => role === "system").length;
  if (prompts !== 1) report(blamePrompts(state, prompts), broken("one system message", `${prompts}`, request.at));
}

function checkHistory(state: State, { request: { value, at } }: Call, report: Report): void {
  const text = JSON.stringify(value.messages);
  const { abandoned = [] } = state;
  const revived = abandoned.find((mark) => text.includes(mark));
  if (revived) report("request-keeps-to-branch", broken(`no ${revived} in the request`, "a request with it", at));
  const said = state.said.filter((mark) => !abandoned.includes(mark));
  const owed = state.rejected ? [...said, REASON] : said;
  const lost = owed.find((mark) => !text.includes(mark));
  if (lost) {
    const cause = state.messagesOfKilledCalls?.includes(lost) ? "late-message-survives" : "request-has-history";
    report(cause, broken(`${lost} in the request`, "a request without it", at));
  }
  // Only the user's messages have a fixed order. An answer and a message that crossed may stand either way.
  const offsets = said.filter((mark) => mark.startsWith("message")).map((mark) => text.indexOf(mark));
  const isInOrder = offsets.every((offset, index) => offset >= (offsets[index - 1] ?? 0));
  if (!isInOrder) report("request-has-history", broken("the messages in their order", "another order", at));
}

export function checkRequest(state: State, call: Call, report: Report): void {
  checkModelAndKey(state, call, report);
  checkForm(state, call, report);
  checkHistory(state, call, report);
}
