import { RULE_NAMES } from '../engine/rules/index.js';
import { fitsPattern } from '../model/findings/pattern.js';
import { InputError } from '../util/errors.js';
import { nearestWord } from '../util/spelling.js';

export function noSuchRule(name: string): string {
  const nearest = nearestWord(name, RULE_NAMES);
  const near = RULE_NAMES.filter((each) => each.includes(name) || each === nearest);
  return `There is no rule ${name}. ${near.length > 0 ? `Did you mean ${near.join(' or ')}?` : '`eks-auditor rules` lists them.'}`;
}

/** A misspelt rule would match nothing, and the gate would not do as it was told. */
export function rulesMatching(flag: string, patterns: readonly string[] = []): string[] {
  return patterns.flatMap((pattern) => {
    const names = RULE_NAMES.filter((name) => fitsPattern(name, pattern));
    if (names.length === 0) throw new InputError(`${flag}: ${noSuchRule(pattern)}`);
    return names;
  });
}
