// Which service accounts a chart allows to write webhook configurations.
import { selects } from '../../../engine/cluster/workloads/selectors.js';
import { type Fields, fieldsOf, itemsOf } from '../../../model/snapshot/files/listing.js';
import { labelSelector } from '../../../model/snapshot/schemas/metadata.js';
import type { Document } from './documents.js';

const CONFIGURATIONS = /^(mutating|validating)webhookconfigurations$/;

/** Service accounts, as `NAMESPACE/NAME`. */
export type WebhookRights = Record<'create' | 'update', ReadonlySet<string>>;

/** By name only: a role that may write anything, as a GitOps tool's may, shows no such purpose. */
function allows({ rules }: Fields, right: keyof WebhookRights): boolean {
  const wanted: unknown[] = right === 'create' ? ['create', '*'] : ['update', 'patch', '*'];
  return itemsOf(rules)
    .map(fieldsOf)
    .some(
      ({ resources, resourceNames, verbs }) =>
        itemsOf(resources).some((each) => CONFIGURATIONS.test(String(each))) &&
        itemsOf(verbs).some((verb) => wanted.includes(verb)) &&
        // A request to create has no name yet, so a rule for certain names does not cover it.
        (right === 'update' || itemsOf(resourceNames).length === 0),
    );
}

function aggregates({ aggregationRule }: Fields, { metadata }: Fields): boolean {
  const labels = fieldsOf(fieldsOf(metadata).labels) as Record<string, string>;
  return itemsOf(fieldsOf(aggregationRule).clusterRoleSelectors).some((each) => {
    const { data } = labelSelector.safeParse(each);
    return data !== undefined && selects(data, labels);
  });
}

export function webhookRights(documents: readonly Document[], fallback: string): WebhookRights {
  const ofKind = (kind: string): Fields[] => documents.flatMap((each) => (each.kind === kind ? [each.body] : []));
  const holders = (right: keyof WebhookRights): Set<string> => {
    const direct = ofKind('ClusterRole').filter((role) => allows(role, right));
    const roles = ofKind('ClusterRole')
      .filter((role) => direct.some((each) => each === role || aggregates(role, each)))
      .map(({ metadata }) => fieldsOf(metadata).name);
    return new Set(
      ofKind('ClusterRoleBinding')
        .filter(({ roleRef }) => roles.includes(fieldsOf(roleRef).name))
        .flatMap(({ subjects }) => itemsOf(subjects).map(fieldsOf))
        .filter(({ kind }) => kind === 'ServiceAccount')
        .map(({ namespace, name }) => `${namespace || fallback}/${name}`),
    );
  };
  return { create: holders('create'), update: holders('update') };
}
