import { testServerEndings } from "../support/server-endings.ts";

testServerEndings(true);
