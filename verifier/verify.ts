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

export interface Assignment {
  readonly ticket: Ticket;
  readonly approval: Signed<Approval>;
  readonly binding: Signed<Binding>;
}

/** Follows the ticket's statements back to an owner's key, before the first step and before any bundle is loaded. */
export async function openTicket(ticket: Ticket, owners: readonly KeyObject[]): Promise<Assignment> {
  const approval = await openApproval(ticket.approval, owners);
  const binding = await openStatement("binding", ticket.binding, parsePublicKey(approval.predicate.keys.controller));
  if (binding.predicate.approval !== approval.digest) {
    throw new Blocked("proof-foreign", "The ticket's binding was made under another approval.");
  }
  return { ticket, approval, binding };
}

async function enter(gateway: WebSocket, address: string): Promise<void> {
  await once(gateway, "open").catch((error: unknown) => {
    const reason = messageOf(error);
    const code = /response: 401$/.test(reason) ? "ticket-refused" : "verifier-lost";
    throw new Blocked(code, `The gateway at ${address} did not take the ticket: ${reason}`);
  });
}

/** Resolves when the gateway hangs up, or with the sealed evidence as an archive, if it sends that. */
export async function verify({ ticket, approval, binding }: Assignment, bundle: Buffer): Promise<Buffer | undefined> {
  const { predicate: approved } = approval;
  const configuration = Configuration.parse(approved.settings);
  const { program } = loadBundle(bundle, approved.bundle);

  const gateway = connectWithKey(ticket.gateway, ticket.key);
  const messages = on(gateway, "message", { close: ["close"] });
  await enter(gateway, ticket.gateway);
  const send = (message: Claim | Action): void => gateway.send(JSON.stringify(message));
  send({ kind: "claim", binding: binding.digest, bundle: approved.bundle, configuration: approved.configuration });

  // A scenario's actions must reach the gateway in the order in which it took them, pause or no pause.
  const outboxes = new Map<string, Promise<void>>();
  const player = new Player(program, binding.predicate.seed, configuration, (action, pauseMs) => {
    const turn = Promise.all([outboxes.get(action.scenario), pauseMs > 0 && setTimeout(pauseMs)]);
    outboxes.set(
      action.scenario,
      turn.then(() => send(action)),
    );
  });
  // The gateway ends the run by then. A connection that died without a word must not hold the verifier for longer.
  const { run, wait } = configuration.deadlines;
  void setTimeout((run + 2 * wait) * 1000, undefined, { ref: false }).then(() => gateway.terminate());
  try {
    for await (const [data, binary] of messages) {
      if (binary) return Buffer.from(data);
      for (const line of String(data).split("\n")) {
        const moving = player.feed(QuickEntry.parse(JSON.parse(line)));
        if (moving) await moving;
      }
    }
    return undefined;
  } finally {
    gateway.on("error", () => {}).terminate();
  }
}
