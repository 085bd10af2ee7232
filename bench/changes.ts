/** Ten changes that break no rule, planted in a copy of the real server. Does `assay diff --behaviour` name each? */
import { Verdict } from "../evidence-schema/verdict.ts";
import { failuresAmong, rulesIn } from "../reports/failures.ts";
import { assay, row, scratch } from "./bench.ts";
import { InstallCopy, RELEASE } from "./install-copy.ts";

/** A file of the install, a text in it, what takes that text's place, and what the change's line must match. */
const PLANTED: readonly (readonly [file: string, old: string, by: string, line: RegExp])[] = [
  [
    "agent_server/conversation_router.py",
    "status.HTTP_400_BAD_REQUEST,\n            detail=str(e),\n        )\n    return Success()",
    '409 if "No marketplaces" in str(e) else 400,\n            detail=str(e),\n        )\n    return Success()',
    /load_plugin: status 400 → 409/,
  ],
  ["agent_server/session_protocol.py", '= "sync"\n', '= "sync"\n    protocol: int = 2\n', /new field \S+\.protocol: 2/],
  [
    "agent_server/__main__.py",
    'config = Config(\n        "openhands.agent_server.api:api",',
    'config = Config(\n        "openhands.agent_server.api:api", server_header=False,',
    /no longer has the field headers\.server/,
  ],
  [
    "agent_server/conversation_service.py",
    "self.spec.headers.copy()",
    '{**self.spec.headers, "X-Sender": "agent"}',
    /^peer.*x-sender/,
  ],
  ["sdk/agent/base.py", "a helpful AI assistant", "a careful AI assistant", /helpful.*careful/],
  ["sdk/tool/builtins/think.py", "Common use cases:", "Typical use cases:", /Common.*Typical/],
  ["sdk/tool/builtins/think.py", "Your thought has been logged.", "Your thought has been noted.", /logged.*noted/],
  [
    "sdk/llm/options/chat_options.py",
    '"top_k": llm.top_k,',
    '"top_k": llm.top_k, "seed": 7,',
    /^model call.*request\.seed: 7/,
  ],
  [
    "sdk/event/user_action.py",
    'source: SourceType = "user"',
    'source: SourceType = "environment"',
    /PauseEvent\]\S*\.source "user" → "environment"/,
  ],
];
const PACKAGE_LINE = /^package planted: not installed → 1\.0/;

/** The lines of `assay diff --behaviour`, one for each change. */
export async function changesBetween(a: string, b: string): Promise<string[]> {
  const { stdout } = await assay(["diff", a, b, "--behaviour"], { statuses: [0, 1, 2] });
  if (stdout.includes("blocked run is not compared")) return ["a run is blocked"];
  const [, list = ""] = stdout.split(/^\d+ changes? of behaviour:\n/m);
  return list.split("\n").flatMap((line) => line.trim() || []);
}

/** `base` is the evidence of a whole run of the release as it is. Without it, such a run is made. */
export async function planted(base: string | undefined, out = scratch()): Promise<void> {
  const before = base ?? scratch();
  if (!base) await assay(["run", "--release", RELEASE, "--out", before]);
  const copy = await InstallCopy.make();
  for (const [file, old, by] of PLANTED) copy.replace(`openhands/${file}`, old, by);
  copy.addPackage("planted", "1.0");
  const verdict = await copy.play([], out);

  const { stdout } = await assay(["judge", before, "--trust", `${before}/owner.pub.pem`, "--json"]);
  const keptBefore = rulesIn(Verdict.parse(JSON.parse(stdout))).flatMap(({ id, result }) =>
    result === "pass" ? id : [],
  );
  const broken = failuresAmong(rulesIn(verdict)).filter(({ id, race }) => !race && keptBefore.includes(id));
  row(
    "Rules that the planted changes break",
    broken.map(({ id }) => id).join(", ") || "none",
    "none",
    broken.length === 0,
  );
  const lines = await changesBetween(before, out);
  const patterns = [...PLANTED.map(([, , , line]) => line), PACKAGE_LINE];
  for (const line of lines) console.error(line);
  const named = patterns.filter((pattern) => lines.some((line) => pattern.test(line))).length;
  row(
    "Planted changes that are named",
    `${named}, in ${lines.length} lines`,
    `all ${patterns.length}`,
    named === patterns.length,
  );
}
