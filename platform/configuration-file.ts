/** Reads the YAML configuration of a run. */
import { type Document, isMap, isScalar } from "yaml";
import { Configuration } from "../evidence-schema/configuration.ts";
import { readYaml } from "./yaml-file.ts";

/** A variable's value is the text as it was typed, also where YAML sees a number or a boolean, as in `1.10` or `True`. */
function keepVariablesAsTyped(document: Document): void {
  const environment = document.get("environment", true);
  for (const { value } of isMap(environment) ? environment.items : []) {
    if (isScalar(value) && ["number", "boolean"].includes(typeof value.value)) value.value = value.source;
  }
}

export function readConfiguration(path: string): Promise<Configuration> {
  return readYaml(path, Configuration, keepVariablesAsTyped);
}
