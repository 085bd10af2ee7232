/**
 * The verifier plays the scenarios against the gateway. Nothing that it says is believed: the gateway records,
 * and the judge plays the same code against that record.
 */
import type { KeyObject } from "node:crypto";
import { on, once } from "node:events";
import { setTimeout } from "node:timers/promises";
import type { WebSocket } from "ws";
import * as z from "zod";
import { loadBundle, Player } from "../contracts/kit/host.ts";
import { Blocked, messageOf } from "../evidence-schema/blocked.ts";
import { Configuration } from "../evidence-schema/configuration.ts";
import { parsePublicKey } from "../evidence-schema/keys.ts";
import { type Action, type Claim, Entry } from "../evidence-schema/record.ts";
import {
  type Approval,
  type Binding,
  openApproval,
  openStatement,
  type Signed,
} from "../evidence-schema/statements.ts";
import type { Ticket } from "../evidence-schema/ticket.ts";
import { connectWithKey } from "../platform/websocket.ts";

const QuickEntry = z.compile(Entry);

export interface OpenedTicket {
  readonly ticket: Ticket;
  readonly approval: Signed<Approval>;
  readonly binding: Signed<Binding>;
}

/** Follows the ticket's statements back to an owner's key, before the first step and before any bundle is loaded. */
export async function openTicket(ticket: Ticket, owners: readonly KeyObject[]): Promise<OpenedTicket> {
  const approval = await openApproval(ticket.approval, owners);
  const binding = await openStatement("binding", ticket.binding, parsePublicKey(approval.predicate.keys.controller));
  if (binding.predicate.approval !== approval.digest) {
    throw new Blocked("proof-foreign", "The ticket's binding was made under another approval.");
  }
  return { ticket, approval, binding };
}

async function awaitAdmission(gateway: WebSocket, address: string): Promise<void> {
  await once(gateway, "open").catch((error: unknown) => {
    const reason = messageOf(error);
    const code = /response: 401$/.test(reason) ? "ticket-refused" : "verifier-lost";
    throw new Blocked(code, `The gateway at ${address} did not take the ticket: ${reason}`);
  });
}

/** Resolves when the gateway hangs up, or with the sealed evidence as an archive, if it sends that. */
export async function verify({ ticket, approval, binding }: OpenedTicket, bundle: Buffer): Promise<Buffer | undefined> {
  const { predicate: approved } = approval;
  const configuration = Configuration.parse(approved.settings);
  const { program } = loadBundle(bundle, approved.bundle);

  const gateway = connectWithKey(ticket.gateway, ticket.key);
  const messages = on(gateway, "message", { close: ["close"] });
  await awaitAdmission(gateway, ticket.gateway);
  const send = (message: Claim | Action): void => gateway.send(JSON.stringify(message));
  send({ kind: "claim", binding: binding.digest, bundle: approved.bundle, configuration: approved.configuration });

  // A scenario's actions must reach the gateway in the order in which the scenario took them, even if one has a pause.
  const outboxes = new Map<string, Promise<void>>();
  const player = new Player(program, binding.predicate.seed, configuration, (action, pauseMs) => {
    const previous = outboxes.get(action.scenario);
    const pause = pauseMs > 0 ? setTimeout(pauseMs) : undefined;
    const sent = Promise.all([previous, pause]).then(() => send(action));
    outboxes.set(action.scenario, sent);
  });
  // The gateway ends the run by then. A connection that died with no notice must not hold the verifier for longer.
  const { run, wait } = configuration.deadlines;
  void setTimeout((run + 2 * wait) * 1000, undefined, { ref: false }).then(() => gateway.terminate());
  try {
    for await (const [data, binary] of messages) {
      if (binary) return Buffer.from(data);
      for (const line of String(data).split("\n")) {
        const reacting = player.feed(QuickEntry.parse(JSON.parse(line)));
        if (reacting) await reacting;
      }
    }
    return undefined;
  } finally {
    gateway.on("error", () => {}).terminate();
  }
}
