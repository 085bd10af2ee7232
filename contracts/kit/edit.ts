/** Edits of a good record, which stand in for a faulty server. `assay qualify` applies them. */
import type { Edit, Which } from "../../evidence-schema/wrong-cases.ts";

/** Which of the answers under the label to edit. A text stands for those that contain it. The default is all of them. */
type Choice = string | Which | undefined;

function target(label: string, choice: Choice): Pick<Edit, "label" | "which"> {
  return { label, which: typeof choice === "string" ? { contains: choice } : choice };
}

/**
 * An edit changes the answers under a label, in which `*` stands for any text: a step's replies, frames or findings,
 * a script's model calls, or the visits to a peer. In any text, `{{nonce:NAME}}` stands for `stage.nonce(NAME)`.
 */
export const edit = {
  status: (label: string, to: number, which?: Choice): Edit => ({ ...target(label, which), change: "status", to }),

  /** With null, removes the header. */
  header: (label: string, name: string, to: string | null, which?: Choice): Edit => ({
    ...target(label, which),
    change: "header",
    name,
    to,
  }),

  /** Sets a field of the JSON, such as `items.0.text`. In the path, `*` is every member, and `-1` is a list's last item. */
  field: (label: string, path: string, to: unknown, which?: Choice): Edit => ({
    ...target(label, which),
    change: "field",
    path,
    to,
  }),

  /** Removes a field of the JSON, or an item of a list. */
  remove: (label: string, path: string, which?: Choice): Edit => ({ ...target(label, which), change: "remove", path }),

  replace: (label: string, from: string, to: string, which?: Choice): Edit => ({
    ...target(label, which),
    change: "replace",
    from,
    to,
  }),

  /** Gives the whole body, frame or file. With null, a file is not there. */
  text: (label: string, to: string | null, which?: Choice): Edit => ({ ...target(label, which), change: "text", to }),

  drop: (label: string, which?: Choice): Edit => ({ ...target(label, which), change: "drop" }),

  repeat: (label: string, which?: Choice): Edit => ({ ...target(label, which), change: "repeat" }),

  /** Moves a frame, a model call or a visit behind the next one under the label. */
  swap: (label: string, which: Choice): Edit => ({ ...target(label, which), change: "swap" }),

  /** Moves a frame, a model call or a visit to just before the first step with the label `before`. */
  move: (label: string, before: string, which?: Choice): Edit => ({ ...target(label, which), change: "move", before }),
};
