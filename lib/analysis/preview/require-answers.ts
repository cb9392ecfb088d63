import type { ClusterReport, Unknown } from '../../model/findings/types.js';
import { isUnknown } from '../../model/findings/unknowns.js';
import { sortedUnique } from '../../util/collections.js';
import { nameSome } from '../../util/text.js';

/** A gate must not pass a change that it could not check, except for the `allowed` rules. */
export function requireAnswers(report: ClusterReport, allowed: readonly string[]): ClusterReport {
  const { comparison } = report;
  // `known-after-apply` asks only whether the change resolves a finding of today.
  const counts = (each: Unknown): boolean =>
    isUnknown(each) && each.code !== 'known-after-apply' && !allowed.includes(each.rule);
  const unknowns = comparison?.newUnknowns.filter(counts) ?? [];
  if (!comparison || unknowns.length === 0) return report;
  const rules = nameSome(sortedUnique(unknowns.map(({ rule }) => rule)));
  const shortfall = `the change makes checks of ${rules} unknown. To accept that, give --allow-unknown RULE`;
  return {
    ...report,
    comparison: { ...comparison, complete: false, shortfalls: [...comparison.shortfalls, shortfall] },
  };
}
