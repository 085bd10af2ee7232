/** The agent's tools, and the secrets that its commands get. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { type Conversation, conversations } from "./conversation.ts";
import { faulty } from "./faults.ts";
import type { ToolCall } from "./formats.ts";
import { parseArguments } from "./prompt.ts";

export const Action = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("FinishAction"), message: z.string() }),
  z.object({ kind: z.literal("ThinkAction"), thought: z.string() }),
  z.object({ kind: z.literal("TerminalAction"), command: z.string() }),
  z.object({
    kind: z.literal("FileEditorAction"),
    command: z.enum(["view", "create"]),
    path: z.string(),
    file_text: z.string().optional(),
  }),
]);
export type Action = z.infer<typeof Action>;

const KINDS = new Map(
  Object.entries({
    finish: "FinishAction",
    think: "ThinkAction",
    terminal: "TerminalAction",
    file_editor: "FileEditorAction",
  }),
);

export function toolsOf({ settings }: Conversation): string[] {
  return ["finish", "think", ...settings.agent.tools.map(({ name }) => name)];
}

/** Undefined for a call that is malformed, or to a tool that the agent does not have. */
export function actionOf(conversation: Conversation, call: ToolCall): Action | undefined {
  const has = toolsOf(conversation).includes(call.name);
  return has ? Action.safeParse({ ...parseArguments(call.arguments), kind: KINDS.get(call.name) }).data : undefined;
}

export async function shell(command: string, cwd: string, env: object = {}, signal?: AbortSignal): Promise<string> {
  const { PATH, HOME } = process.env;
  const inherited = faulty("command-inherits-keys") ? process.env : { PATH, HOME };
  const child = spawn("/bin/sh", ["-c", command], {
    cwd,
    env: { ...inherited, ...env },
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      output += text;
    });
  }
  await once(child, "close", { signal }).catch((error: unknown) => {
    if (child.pid && !faulty("interrupt-leaves-command")) process.kill(-child.pid, "SIGKILL");
    throw error;
  });
  return output;
}

/** A lookup is made at each use, so that a grant can be withdrawn. A failed lookup leaves the variable empty. */
async function lookUp(conversation: Conversation, name: string, url: string): Promise<string> {
  const earlier = conversation.lookedUp.get(name);
  if (earlier && faulty("lookup-cached")) return earlier;
  const response = await fetch(url).catch(() => undefined);
  if (!response?.ok && faulty("failed-lookup-ends-run")) throw new Error(`The lookup of ${name} failed.`);
  const value = response?.ok ? await response.text() : "";
  if (value) conversation.lookedUp.set(name, value);
  return value;
}

async function secretsFor(conversation: Conversation, command: string): Promise<Record<string, string>> {
  const holders = faulty("secrets-shared") ? [...conversations.values()] : [conversation];
  const named = holders
    .flatMap(({ settings }) => Object.entries(settings.secrets))
    .filter(([name]) => command.includes(name) || faulty("secrets-always-exported"));
  const values = named.map(async ([name, secret]) => [
    name,
    typeof secret === "string" ? secret : await lookUp(conversation, name, secret.url),
  ]);
  return faulty("secret-not-delivered") ? {} : Object.fromEntries(await Promise.all(values));
}

function mask(text: string, secrets: readonly unknown[]): string {
  return secrets.reduce<string>(
    (masked, secret) => (secret && typeof secret === "string" ? masked.replaceAll(secret, "<secret-hidden>") : masked),
    text,
  );
}

/** Gives the text of the observation. */
export async function perform(conversation: Conversation, action: Action, signal: AbortSignal): Promise<string> {
  const known = (): unknown[] => [...Object.values(conversation.settings.secrets), ...conversation.lookedUp.values()];
  switch (action.kind) {
    case "FinishAction":
      return action.message;
    case "ThinkAction":
      return "Noted.";
    case "FileEditorAction":
      if (action.command === "create") writeFileSync(action.path, action.file_text ?? "");
      return mask(readFileSync(action.path, "utf8"), faulty("editor-unmasked") ? [] : known());
    case "TerminalAction": {
      const secrets = await secretsFor(conversation, action.command);
      const output = shell(action.command, conversation.settings.workspace.working_dir, secrets, signal);
      conversation.command = output
        .catch(() => {})
        .then(() => {
          conversation.command = undefined;
        });
      return mask(await output, faulty("mask-named-only") ? Object.values(secrets) : known());
    }
  }
}
