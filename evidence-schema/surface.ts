/** What a server offers to its clients, as a contract lists it. It serves `assay rules --coverage`, and no verdict. */
import * as z from "zod";

export const Surface = z.object({
  /** Such as `GET /notes/{id}`. */
  operations: z.array(z.string().regex(/^[A-Z]+ \/\S*$/, "not an operation such as GET /notes/{id}")),
  /** Such as `WS /live/{id}`. */
  sockets: z.array(z.string().regex(/^WS \/\S*$/, "not a socket such as WS /live/{id}")).optional(),
  /** Fields of an operation's JSON body, such as `POST /notes title`. */
  fields: z.array(z.string().regex(/^[A-Z]+ \/\S* \S+$/, "not a field such as POST /notes title")).optional(),
  /** For each part that no rule judges, the reason. */
  leftOut: z.record(z.string(), z.string().min(1)).optional(),
});
export type Surface = z.infer<typeof Surface>;

export function partsOfSurface({ operations, sockets = [], fields = [] }: Surface): string[] {
  return [...operations, ...sockets, ...fields];
}
