/** A small stand-in for OpenHands Cloud. It holds one automation, and runs that automation's tarball on a dispatch. */
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { folder, launch } from "./cli.ts";

export async function startCloud(claimToken) {
  const id = randomUUID();
  const base = "/api/automation/v1";
  const runs = [];
  const jobs = [];
  let automation = null;
  let tarball = null;

  function dispatch() {
    const run = { id: randomUUID(), status: "RUNNING", created_at: new Date().toISOString() };
    const cwd = folder();
    execFileSync("tar", ["-xz", "-C", cwd], { input: tarball });
    const env = {
      AGENT_SERVER_URL: url,
      AUTOMATION_CALLBACK_URL: `${url}/callback`,
      AUTOMATION_PHASE_URL: `${url}/phase`,
      AUTOMATION_CALLBACK_API_KEY: "made-up",
      SESSION_API_KEY: "made-up",
      AUTOMATION_RUN_TRIGGER_SOURCE: "manual",
    };
    runs.unshift(run);
    jobs.push(launch(automation.entrypoint.split(" "), { cwd, env }));
    return run;
  }

  const routes = {
    [`GET ${base}`]: () => ({ automations: automation ? [automation] : [] }),
    [`POST ${base}`]: (body) => {
      automation = { id, ...JSON.parse(body) };
      return automation;
    },
    [`POST ${base}/uploads`]: (body) => {
      tarball = body;
      return { status: "COMPLETED", tarball_path: "oh-internal://uploads/1" };
    },
    [`GET ${base}/${id}`]: () => automation,
    [`PATCH ${base}/${id}`]: (body) => Object.assign(automation, JSON.parse(body)),
    [`GET ${base}/${id}/tarball`]: () => tarball,
    [`POST ${base}/${id}/dispatch`]: dispatch,
    [`GET ${base}/${id}/runs`]: () => ({ runs }),
    "GET /api/settings/secrets/ASSAY_CLAIM_TOKEN": () => Buffer.from(claimToken),
    "POST /phase": () => ({}),
    "POST /callback": (body) => Object.assign(runs[0], JSON.parse(body)),
  };

  const server = createServer(async (request, response) => {
    const route = routes[`${request.method} ${new URL(request.url, url).pathname}`];
    const answer = route?.(await buffer(request));
    if (!answer) response.writeHead(404).end();
    else response.end(Buffer.isBuffer(answer) ? answer : JSON.stringify(answer));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;

  return {
    url,
    /** Waits for the job of the last dispatch, and gives the run as that job reported it. */
    async lastRun() {
      await jobs.at(-1).done;
      return runs[0];
    },
    close() {
      // A job is a shell with a child, in a process group of its own.
      for (const { child } of jobs) if (child.exitCode === null) process.kill(-child.pid);
      server.close().closeAllConnections();
    },
  };
}
