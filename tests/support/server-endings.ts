/** How a server ends, or is stopped, decides who is to blame. These tests hold both with and without the sandbox. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { codes, failed, folder, readLines, rules } from "./cli.ts";
import { commandFor, nodesBelow } from "./patched.ts";
import { runHere } from "./runs.ts";

export function testServerEndings(sandboxed) {
  /** `at` maps the start of a progress message to what is then done with the server's pid. */
  async function play(command, { at = {}, only = ["LEGACY-EVENTS-001"], settings } = {}) {
    const out = join(folder(), "out");
    const say = (text) => {
      const act = Object.entries(at).find(([start]) => text.startsWith(start))?.[1];
      if (act) act(nodesBelow(process.pid, "patched.mjs").at(-1));
    };
    const { verdict } = await runHere({ command, only, settings, sandboxed, out, say });
    const record = readLines(join(out, "record.jsonl"));
    const exits = record.filter(({ event }) => event === "exited").map(({ detail }) => detail);
    return { verdict, record, exits };
  }

  /** Holds up the controller, which runs in this process, so that it cannot learn of a death before it kills. */
  const hold = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);

  test.for([129, 130, 137, 143])("exit(%i) is a crash", async (status) => {
    const { verdict, exits } = await play(commandFor(`onPost(() => process.exit(${status}))`));
    expect([verdict.result, exits]).toEqual(["fail", [`exit status ${status}`]]);
  });

  test("a server that calls exit(143) when it is started again has not come back", async () => {
    const command = commandFor("if (isRestart) await new Promise(() => setTimeout(() => process.exit(143), 200))");
    const { verdict } = await play(command, { only: ["WS-RESTART-001"] });
    expect(verdict.result).toBe("fail");
    expect(rules(verdict)[0].found).toContain("status 143");
  });

  test.for([
    ["SIGINT", ""],
    ["SIGTERM", ""],
    ["SIGKILL", "true; "],
  ])("%s from outside is no crash, with '%s' before the command", async ([signal, before]) => {
    const at = { Playing: (pid) => process.kill(pid, signal) };
    const { verdict, exits } = await play(before + commandFor(""), { at });
    expect([codes(verdict), failed(verdict), exits]).toEqual([["candidate-killed"], [], []]);
  });

  test.for(["", "true; "])("an exit just before assay's own kill is recorded, with '%s' before", async (before) => {
    const exit = (pid) => {
      process.kill(pid, "SIGUSR2");
      hold();
    };
    const command = before + commandFor('process.on("SIGUSR2", () => process.exit(1))');
    expect((await play(command, { at: { Collecting: exit } })).exits).toEqual(["exit status 1"]);
  });

  test("SIGKILL from outside just before assay's own is noticed", async () => {
    const { verdict } = await play(commandFor(""), { at: { Collecting: (pid) => process.kill(pid, "SIGKILL") } });
    expect(codes(verdict)).toEqual(["candidate-killed"]);
  });

  test("a server that shuts down slowly on a signal is not blamed, though a fresh one is wanted at once", async () => {
    const shutDown = `onPost((_request, _response, server) => {
      server.close().closeAllConnections();
      return setTimeout(() => process.kill(process.pid, "SIGTERM"), 3000);
    })`;
    const only = ["LEGACY-EVENTS-001", "WS-REPLAY-001"];
    const { verdict, record } = await play(commandFor(shutDown), { only });
    expect([codes(verdict), failed(verdict)]).toEqual([["candidate-killed"], []]);
    expect(record.filter(({ event }) => event === "started")).toHaveLength(1);
  });

  test.for(["", "true; "])("a server that is stopped from outside is not blamed, with '%s' before", async (before) => {
    const at = { Playing: (pid) => process.kill(pid, "SIGSTOP") };
    const { verdict } = await play(before + commandFor(""), { at, settings: { deadlines: { wait: 2 } } });
    expect([codes(verdict), failed(verdict)]).toEqual([["candidate-stopped"], []]);
  });

  test("a server may stop a child of its own, and the record says when assay stopped them both", async () => {
    const script = '(await import("node:child_process")).spawn("sleep", ["600"]).kill("SIGSTOP")';
    const { verdict, record } = await play(commandFor(script), { only: ["WS-RESTART-001"] });
    const asked = record.find(({ kind }) => kind === "restart");
    const killed = record.find(({ event }) => event === "killed");
    expect(verdict.result).toBe("pass");
    expect(killed.stoppedMs).toBeGreaterThanOrEqual(asked.ms);
    expect(killed.stoppedMs).toBeLessThan(killed.ms);
  });
}
