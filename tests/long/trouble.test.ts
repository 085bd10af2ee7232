/** Trouble comes at any entry of the record. tests/real/trouble.test.ts has trouble that comes after the failure. */
import { test } from "vitest";
import { casesAt, expectNoImprovement } from "../support/trouble.ts";

test.for(casesAt("early"))("no pass, and no failure lost: %s", ([, each]) => expectNoImprovement(each));
