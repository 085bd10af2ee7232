/** Results can be compared or combined only if their runs had the same terms. */

/** The digests of the bundle and of the configuration under which a run is judged. */
export interface Terms {
  readonly bundle: string;
  readonly configuration: string;
}

/** The first term that is known on both sides and differs. A side that does not state a term may have had any. */
export function differingTerm(a: Partial<Terms>, b: Partial<Terms>): keyof Terms | undefined {
  const differs = (term: keyof Terms): boolean => a[term] !== undefined && b[term] !== undefined && a[term] !== b[term];
  return (["bundle", "configuration"] as const).find(differs);
}
