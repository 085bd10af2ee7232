/** Flags that several commands share are defined once, on a command of their own, from which their types are inferred. */
import type { Command, OptionValues } from "@commander-js/extra-typings";

/** The values that a command or a group of flags parses to. */
export type FlagsOf<Group> = Group extends { opts(): infer Flags } ? Flags : never;

type FlagsOfAll<Groups> = Groups extends [infer First, ...infer Rest] ? FlagsOf<First> & FlagsOfAll<Rest> : unknown;

/** Adds the flags of each group to the command, and to its type. */
export function withFlags<Args extends unknown[], Own extends OptionValues, Groups extends Pick<Command, "options">[]>(
  command: Command<Args, Own>,
  ...groups: Groups
): Command<Args, Own & FlagsOfAll<Groups>> {
  for (const group of groups) for (const option of group.options) command.addOption(option);
  return command as unknown as Command<Args, Own & FlagsOfAll<Groups>>;
}
