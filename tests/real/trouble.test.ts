/** Trouble comes once a scenario has seen all of its failure. tests/long/trouble.test.ts has trouble that comes earlier. */
import { test } from "vitest";
import { casesAt, expectNoImprovement } from "../support/trouble.ts";

test.for(casesAt("late"))("no pass, and no failure lost: %s", ([, each]) => expectNoImprovement(each));
