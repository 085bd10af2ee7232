/** Many scenarios in a few words. */

export function familyOf(id: string): string {
  return id.split("-")[0] as string;
}

/** Names these scenarios as `--only` takes them. If several are all of their family that `all` has, `WS-*` stands for them. */
export function nameScenarios(ids: readonly string[], all: readonly string[]): string {
  const names = ids.map((id) => {
    const family = all.filter((other) => familyOf(other) === familyOf(id));
    const isWholeFamily = family.length > 1 && family.every((other) => ids.includes(other));
    return isWholeFamily ? `${familyOf(id)}-*` : id;
  });
  return [...new Set(names)].sort().join(", ");
}
