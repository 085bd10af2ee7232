import { contract } from "../kit/index.ts";
import { init, routes } from "./auth/keys.ts";
import { interruptCall, interruptCommand } from "./cancel/interrupt.ts";
import { pauseHeld, pauseStops } from "./cancel/pause.ts";
import { oldPython, python, typescript } from "./clients/released.ts";
import { answer, confirmRestart, paths, risky } from "./confirm/consent.ts";
import { noteMeanwhile } from "./confirm/note.ts";
import { abilities, copy } from "./fork/forks.ts";
import { withdrawal } from "./grant/withdrawal.ts";
import { launch } from "./launch.ts";
import { legacyEvents } from "./legacy/events.ts";
import { legacyKinds } from "./legacy/kinds.ts";
import { filters } from "./page/filters.ts";
import { list, parameters } from "./page/parameters.ts";
import { errors, malformed, retries } from "./provider/errors.ts";
import { requests } from "./provider/requests.ts";
import { late, stall } from "./run/busy.ts";
import { iterations, limit, once } from "./run/once.ts";
import { leaks } from "./secret/leaks.ts";
import { delivery, secretRestart } from "./secret/secrets.ts";
import { LEGACY, SESSION } from "./sockets/channel.ts";
import { deletion, neighbours, stalled } from "./sockets/clients.ts";
import { live, long, oversize, surrogate, text } from "./sockets/delivery.ts";
import { socketKeys } from "./sockets/keys.ts";
import { damaged, fullDisk } from "./store/damage.ts";
import { acknowledged, midRun } from "./store/kill.ts";
import { lateMessage, lateSwitch } from "./store/late.ts";
import { large, old } from "./store/old.ts";
import { promptAfterRestart } from "./store/prompt.ts";
import { items } from "./stream/items.ts";
import { legacyDeltas, parity } from "./stream/parity.ts";
import { replay } from "./ws/replay.ts";
import { restart } from "./ws/restart.ts";

const onBothSockets = [long, text, neighbours, deletion, stalled].flatMap((make) => [SESSION, LEGACY].map(make));

/** Scenarios begin in this order. Those that restart come last on their server, so that they wait least and share their restarts. */
export const definition = {
  name: "openhands-agent-server",
  version: "3",
  launch,
  scenarios: [
    // It needs the server alone, which costs least before any other has begun.
    live(SESSION),
    ...[python, oldPython, typescript],
    ...[
      replay,
      legacyEvents,
      legacyKinds,
      late,
      stall,
      errors,
      answer,
      paths,
      noteMeanwhile,
      items,
      delivery,
      leaks,
      parity,
    ],
    ...[once, iterations, filters, parameters, pauseStops, interruptCommand, risky, legacyDeltas, retries, malformed],
    ...[requests, copy, abilities, withdrawal, routes, live(LEGACY), ...onBothSockets, oversize, surrogate],
    socketKeys("WS-KEY-001", { session: "/sockets/session/ID?after_seq=-1" }),
    socketKeys("AUTH-SOCKET-001", {
      legacy: "/sockets/events/ID?resend_mode=all",
      bash: "/sockets/bash-events?resend_mode=all",
    }),
    ...[restart, acknowledged, lateMessage, lateSwitch, pauseHeld, interruptCall, confirmRestart, secretRestart],
    ...[midRun, promptAfterRestart, damaged, old, large, list, limit, init, fullDisk],
  ],
};

export default contract(definition);
