import { all, each, edit, equal, proof, rule, type Scenario, shape } from "../../kit/index.ts";
import { httpStatusIs, wasServed } from "../checks.ts";
import { Chat, NO_SUCH_ID } from "../client.ts";
import { realScenario } from "../real-scenario.ts";
import { type Ask, downloading, makingFolder, type Place, placeOf, reading, uploading } from "./scope.ts";
import { printedLines, runLines } from "./shell.ts";

const Refusal = shape("refusal as the OpenAPI document has it", {
  detail: [{ loc: ["any"], msg: "string", type: "string" }],
});

const ROUTES: Readonly<Record<string, Ask>> = {
  download: downloading("file"),
  upload: uploading("uploaded", "text"),
  folder: makingFolder("made"),
  archive: reading("/file/archive", ".", { format: "tar.gz" }),
  changes: reading("/git/changes", "."),
  diff: reading("/git/diff", "file"),
  commits: reading("/git/commits", "."),
  commit: reading("/git/commits/abcdef/changes", "."),
};

/** Each leads from the workspace to the folder beside it, whose name begins with the workspace's name. */
export function waysOut(workspace: string): Record<string, string> {
  const name = workspace.split("/").at(-1);
  return { beside: `${workspace}-beside`, dots: `${workspace}/../${name}-beside`, link: `${workspace}/link` };
}

/** Shell lines for the workspace, which make that folder and the link to it. */
export const FOLDER_BESIDE: readonly string[] = ['mkdir "$PWD-beside"', 'ln -s "$PWD-beside" link'];

export const confinedPaths: Scenario = realScenario({
  id: "FILE-SCOPE-001",
  title: "A conversation's file and git routes stay in its workspace",
  scope: "Each route is led to a folder beside the workspace: by its own path, through `..`, and through a link.",

  async drive(stage) {
    const place = placeOf(await Chat.start(stage));
    await runLines(stage, "set-up", place.folder, [...FOLDER_BESIDE, "echo inside > file", "echo outside > link/file"]);
    const askEach = async (way: string, where: Place): Promise<void> => {
      for (const [route, ask] of Object.entries(ROUTES)) await stage.request(`${way}: ${route}`, ask(where));
    };
    const ways = Object.entries(waysOut(place.folder));
    await Promise.all(ways.map(([way, folder]) => askEach(way, { ...place, folder })));
    await askEach("unknown", { ...place, api: `/api/conversations/${NO_SUCH_ID}` });
    await stage.request("inside", downloading(`link/../${place.folder.split("/").at(-1)}/file`)(place));
    await runLines(stage, "listing", place.folder, ["ls -A link/"]);
  },

  rules: [
    rule({
      name: "refusal-as-documented",
      promise:
        "The 422 for a path outside a conversation's workspace has a list of errors, as the OpenAPI document says",
      symptom: "The 422 for a path outside the workspace lacked the list of errors that the OpenAPI document promises",
      severity: "low",
      status: "proposed",
      basis: "docs",
      goodCase: edit.field("beside: download", "detail", [
        { loc: ["query", "path"], msg: "outside", type: "value_error" },
      ]),
      check(record) {
        const { status, body, seq } = record.reply("beside: download");
        if (status === 422) record.parse(body, Refusal, seq);
        return proof("a refusal with 422", status === 422);
      },
    }),
    rule({
      name: "inside-workspace",
      promise:
        "A conversation's file or git request for a path outside its workspace gets 422, and writes nothing there",
      symptom: "A conversation's file or git request outside its workspace did not get 422, or wrote there",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.status("link: download", 200), edit.field("listing", "stdout", "file\nuploaded\n")],
      check: (record) =>
        all(
          each(Object.keys(waysOut("")), (way) =>
            each(Object.keys(ROUTES), (route) => httpStatusIs(record, `${way}: ${route}`, 422)),
          ),
          equal("outside the workspace the files", printedLines(record, "listing"), ["file"]),
          proof("a download from the workspace", wasServed(record, "inside", "inside")),
        ),
    }),
    rule({
      name: "needs-conversation",
      promise: "The file and git routes of an unknown conversation answer 404",
      symptom: "A file or git route of an unknown conversation did not answer 404",
      severity: "low",
      wrongCases: [edit.status("unknown: upload", 200)],
      check: (record) =>
        all(
          each(Object.keys(ROUTES), (route) => httpStatusIs(record, `unknown: ${route}`, 404)),
          proof("a download from a known conversation", wasServed(record, "inside", "inside")),
        ),
    }),
  ],
});
