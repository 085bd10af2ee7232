/**
 * The verifier plays the scenarios against the gateway. Nothing that it says is believed: the gateway records,
 * and the judge plays the same code against that record.
 */
import { on, once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { loadBundle, Player } from "../contracts/kit/host.ts";
import { Blocked } from "../evidence-schema/blocked.ts";
import { Configuration } from "../evidence-schema/configuration.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { parsePublicKey } from "../evidence-schema/keys.ts";
import { type Action, type Claim, Entry } from "../evidence-schema/record.ts";
import { openStatement } from "../evidence-schema/statements.ts";
import type { Ticket } from "../evidence-schema/ticket.ts";
import { knock } from "../evidence-schema/wire.ts";

/** Resolves when the gateway hangs up. */
export async function verify(ticket: Ticket, bundle: Buffer): Promise<void> {
  const binding = await openStatement("binding", ticket.binding, parsePublicKey(ticket.controllerKey));
  const { predicate: bound } = binding;
  if (sha256(ticket.configuration) !== bound.configuration) {
    throw new Blocked("not-approved", "The ticket's configuration is not the one that the binding names.");
  }
  const configuration = Configuration.parse(JSON.parse(ticket.configuration));
  const { program } = loadBundle(bundle, bound.bundle);

  const gateway = knock(ticket.gateway, ticket.key);
  const lines = on(gateway, "message", { close: ["close"] });
  await once(gateway, "open");
  const send = (message: Claim | Action): void => gateway.send(JSON.stringify(message));
  send({ kind: "claim", binding: binding.digest, bundle: sha256(bundle), configuration: sha256(ticket.configuration) });

  // A scenario's actions must reach the gateway in the order in which it took them, pause or no pause.
  const outboxes = new Map<string, Promise<void>>();
  const player = new Player(program, bound.seed, configuration, (action, pauseMs) => {
    const sent = Promise.all([outboxes.get(action.scenario), pauseMs > 0 && setTimeout(pauseMs)]).then(() =>
      send(action),
    );
    outboxes.set(action.scenario, sent);
  });
  for await (const [line] of lines) await player.feed(Entry.parse(JSON.parse(String(line))));
}
