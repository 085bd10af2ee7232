/** The wrong cases that need no reference server: a real server that has the fault, or an edit of a good record. */
import * as z from "zod";

/** Picks among the answers under a label. An answer must fit each field that is given. */
export const Which = z.strictObject({
  kind: z.enum(["reply", "opened", "frame", "closed", "done", "model-call", "model-left", "visit"]).optional(),
  contains: z.string().min(1).optional(),
  /** Of the answers that fit the other fields, only this one. The first is 0, and the last is -1. */
  index: z.int().optional(),
});
export type Which = z.infer<typeof Which>;

const target = { label: z.string().min(1), which: Which.optional() };

export const Edit = z.discriminatedUnion("change", [
  z.strictObject({ ...target, change: z.literal("status"), to: z.int().min(100).max(4999) }),
  z.strictObject({ ...target, change: z.literal("header"), name: z.string(), to: z.string().nullable() }),
  z.strictObject({ ...target, change: z.literal("field"), path: z.string().min(1), to: z.unknown() }),
  z.strictObject({ ...target, change: z.literal("remove"), path: z.string().min(1) }),
  z.strictObject({ ...target, change: z.literal("replace"), from: z.string().min(1), to: z.string() }),
  z.strictObject({ ...target, change: z.literal("text"), to: z.string().nullable() }),
  z.strictObject({ ...target, change: z.literal("move"), before: z.string().min(1) }),
  z.strictObject({ ...target, change: z.enum(["drop", "repeat", "swap"]) }),
]);
export type Edit = z.infer<typeof Edit>;

export const Edits = z.array(Edit).min(1);

export const ReleaseVersion = z.string().regex(/^\d[\w.+-]*$/, "not a version such as 1.57.0");

export const WrongCase = z.union(
  [
    z.strictObject({ edits: Edits }),
    z.strictObject({ release: ReleaseVersion }),
    z.strictObject({ command: z.string().min(1) }),
  ],
  { error: "not a fault's name, an edit, a list of edits, { release: VERSION } or { command: TEXT }" },
);
export type WrongCase = z.infer<typeof WrongCase>;

function describeChange(edit: Edit): string {
  switch (edit.change) {
    case "status":
      return `give the status ${edit.to} to`;
    case "header":
      return edit.to === null
        ? `remove the header ${edit.name} of`
        : `set the header ${edit.name} to ${JSON.stringify(edit.to)} in`;
    case "field":
      return `set ${edit.path} to ${JSON.stringify(edit.to)} in`;
    case "remove":
      return `remove ${edit.path} from`;
    case "replace":
      return `replace ${JSON.stringify(edit.from)} with ${JSON.stringify(edit.to)} in`;
    case "text":
      return edit.to === null ? "find no file at" : `give the text ${JSON.stringify(edit.to)} to`;
    case "move":
      return `move before "${edit.before}" what came under`;
    default:
      return edit.change;
  }
}

export function describeEdit(edit: Edit): string {
  const { kind, contains, index } = edit.which ?? {};
  const conditions = [
    kind,
    contains && `with ${JSON.stringify(contains)}`,
    index === undefined ? "" : `at index ${index}`,
  ];
  const which = conditions.filter(Boolean).join(" ");
  return `${describeChange(edit)} "${edit.label}"${which && ` (${which})`}`;
}

/** The name by which a qualification lists the case. */
export function nameOf(wrongCase: WrongCase): string {
  if ("release" in wrongCase) return `release ${wrongCase.release}`;
  if ("command" in wrongCase) return `command ${wrongCase.command}`;
  return `edit: ${wrongCase.edits.map(describeEdit).join(", and ")}`;
}

export function kindOf(wrongCase: WrongCase): "release" | "command" | "edit" {
  if ("release" in wrongCase) return "release";
  return "command" in wrongCase ? "command" : "edit";
}
