/** Runs in the test's own process, which saves the start of a command. The other roles are real processes. */
import { on, once } from "node:events";
import { join } from "node:path";
import { loadBundle, Player } from "../../dist/contracts/kit/host.js";
import { Configuration } from "../../dist/evidence-schema/configuration.js";
import { parsePublicKey } from "../../dist/evidence-schema/keys.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { REFERENCE } from "../../dist/platform/places.js";
import { connectWithKey } from "../../dist/platform/websocket.js";
import { run } from "../../dist/tools/run/run.js";
import { openTicket } from "../../dist/verifier/verify.js";
import { folder } from "./cli.ts";

export const FIRST = ["WS-REPLAY-001", "WS-RESTART-001", "LEGACY-EVENTS-001"];

/** The contract cut down to these scenarios, so that a run of them is a whole one. */
export function smallBundle(ids = FIRST) {
  const bundle = JSON.parse(builtInBundle());
  bundle.manifest.scenarios = bundle.manifest.scenarios.filter(({ id }) => ids.includes(id));
  return Buffer.from(JSON.stringify(bundle));
}

export async function runHere({
  faults = [],
  only = FIRST,
  settings = {},
  command,
  verifier,
  shard,
  require,
  bundle = builtInBundle(),
  ...more
} = {}) {
  const cwd = folder();
  return run({
    bundle,
    configuration: Configuration.parse(settings),
    approver: { kind: "self", require },
    only,
    shard,
    candidate: command
      ? { kind: "command", command, cwd, mounts: [] }
      : { kind: "reference", folder: REFERENCE, faults },
    sandboxed: false,
    out: join(cwd, "evidence"),
    remote: verifier && { gateway: { listen: { host: "127.0.0.1", port: 0 } }, issue: verifier },
    say: () => {},
    interrupt: new AbortController().signal,
    ...more,
  });
}

/**
 * A rewritten verifier: `meddle` gets each action that the scenario takes, and sends what it likes.
 * `afterEntry` is called for each entry of the record, once the scenarios have seen it.
 */
export const rogue =
  (meddle, bytes = builtInBundle(), afterEntry = () => {}) =>
  async (ticket) => {
    const { approval, binding } = await openTicket(ticket, [parsePublicKey(ticket.owner)]);
    const { bundle, configuration, settings } = approval.predicate;
    const socket = connectWithKey(ticket.gateway, ticket.key);
    const messages = on(socket, "message", { close: ["close"] });
    await once(socket, "open");
    const send = (message) => socket.send(JSON.stringify(message));
    send({ kind: "claim", binding: binding.digest, bundle, configuration });
    const { program } = loadBundle(bytes, bundle);
    const player = new Player(program, binding.predicate.seed, settings, (action) => meddle(action, send, socket));
    for await (const [data, binary] of messages) {
      if (binary) socket.close();
      for (const line of binary ? [] : String(data).split("\n")) {
        const entry = JSON.parse(line);
        await player.feed(entry);
        afterEntry(entry, send, socket);
      }
    }
  };
