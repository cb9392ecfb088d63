import { KEEP_IN_CHART } from '../../engine/fixes/advice.js';
import type { Prediction } from '../../engine/rules/rule.js';
import type { Attribution } from '../../model/findings/cause.js';
import type { Finding, Fix } from '../../model/findings/types.js';

const IN_MANIFESTS = "If the manifests hold this object, change it there or in the chart's values before you install.";

const NAME_AT_START = /^(Service|Deployment|Job|Pod|Secret|Calico|Cilium|Fargate|Karpenter|Kubernetes|Auto)\b/;

/** Undoes `capitalise`, for a sentence that follows other words. A name keeps its capital. */
function continuing(sentence: string): string {
  const isWord = /^[A-Z][a-z]*[ ,']/.test(sentence) && !NAME_AT_START.test(sentence);
  return isWord ? sentence.charAt(0).toLowerCase() + sentence.slice(1) : sentence;
}

/** A command cannot reach an object that does not exist yet, and the next install would undo it. */
function forManifests(fix: Fix): Fix {
  if (!fix.kubectl) return fix;
  return { ...fix, note: fix.note && fix.note !== KEEP_IN_CHART ? `${IN_MANIFESTS} ${fix.note}` : IN_MANIFESTS };
}

/** A new or worsened finding, told as what would happen. Nothing has failed yet, so a new one needs no mitigation. */
export function asPrediction(finding: Finding, words: Prediction, cause: Attribution, advice: readonly Fix[]): Finding {
  const { change = { status: 'new' }, summary, impact, evidence, fixes } = finding;
  const isNew = change.status === 'new';
  const lasting = fixes.filter(({ kind }) => kind === 'cure');
  const kept = isNew && lasting.length > 0 ? lasting : fixes;
  const isInstall = cause.edits.some(({ source }) => source === 'manifests');
  return {
    ...finding,
    summary: `After this change, ${continuing(words.predictedSummary ?? summary)}`,
    impact: words.predictedImpact ?? `Then ${continuing(impact)}`,
    evidence: evidence.filter(({ type }) => !isNew || type !== 'observed'),
    // It is cheaper not to make a change than to fix it.
    fixes: [...advice, ...kept.map((fix) => (isInstall && fix.kind === 'cure' ? forManifests(fix) : fix))],
    change: { ...change, cause },
  };
}
