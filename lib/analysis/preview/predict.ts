import { ruleOf } from '../../engine/rules/index.js';
import type { Attribution } from '../../model/findings/cause.js';
import type { Finding, Fix } from '../../model/findings/types.js';

const NAME_AT_START = /^(Service|Deployment|Job|Pod|Secret|Calico|Cilium|Fargate|Karpenter|Kubernetes|Auto)\b/;

function continuing(sentence: string): string {
  return NAME_AT_START.test(sentence)
    ? sentence
    : sentence.replace(/^[A-Z][a-z]*(?=[ ,'])/, (word) => word.toLowerCase());
}

/** Only what the rules also word as a risk is reworded. The rest keeps its tense, behind words that place it later. */
function inFuture({ rule, summary, impact }: Finding): Pick<Finding, 'summary' | 'impact'> {
  const harm =
    ruleOf({ rule })?.findingPer === 'webhook'
      ? impact.replace(/ are (refused|admitted)\b/g, ' would be $1').replace(' are failing', ' would fail')
      : impact;
  return {
    summary: `After this change, ${continuing(summary).replace(' cannot reach ', ' would not reach ')}`,
    impact: / (would|will) /.test(harm) ? harm : `Then ${continuing(harm)}`,
  };
}

/** A command cannot reach an object that does not exist yet, and the next install would undo it. */
function forManifests(fix: Fix, { edits }: Attribution): Fix {
  const patched = edits.find(({ source, address }) => {
    const [kind = '', name = ''] = address.split(' ');
    return source === 'manifests' && fix.kubectl?.includes(`${kind.toLowerCase()}/${name.split('/').at(-1)} `);
  });
  if (!patched || !fix.kubectl?.includes(' patch ')) return fix;
  return {
    ...fix,
    note: `Make this change to ${patched.address} in the manifests or the chart's values, before you install.`,
  };
}

/** A new or worsened finding, told as what would happen. Nothing has failed yet, so a new one needs no mitigation. */
export function asPrediction(finding: Finding, cause: Attribution, advice: readonly Fix[]): Finding {
  const { change = { status: 'new' }, evidence, fixes } = finding;
  const isNew = change.status === 'new';
  const lasting = fixes.filter(({ kind }) => kind === 'cure');
  return {
    ...finding,
    ...inFuture(finding),
    evidence: evidence.filter(({ type }) => !isNew || type !== 'observed'),
    fixes: [
      // It is cheaper not to make a change than to fix it.
      ...advice,
      ...(isNew && lasting.length > 0 ? lasting : fixes).map((fix) => forManifests(fix, cause)),
    ],
    change: { ...change, cause },
  };
}
