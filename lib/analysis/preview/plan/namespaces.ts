import { isComplete } from '../../../engine/cluster/cluster.js';
import { webhookTargets } from '../../../engine/cluster/workloads/webhooks.js';
import { type Draft, isDestroying } from './draft.js';

const MAY_HOLD_WEBHOOK = /^(helm_release|kubectl_manifest|kubernetes_(manifest|\w+_webhook_configuration|api_service))/;

/** A namespace takes its Services and pods with it, but not the configurations that call them. */
export function deleteNamespaces(draft: Draft): void {
  for (const change of draft.changes('kubernetes_namespace', 'kubernetes_namespace_v1')) {
    const name = change.before?.blocks('metadata')[0]?.text('name');
    if (!isDestroying(change) || name === undefined) continue;
    const { original } = draft;
    const holdsBackend = webhookTargets(original).some(({ subject }) => subject.namespace === name);
    const seesWebhooks = isComplete(original, 'mutatingWebhooks') && isComplete(original, 'validatingWebhooks');
    if (!holdsBackend && seesWebhooks) continue;
    // An uninstall deletes the configurations too.
    if (
      !holdsBackend ||
      draft.resources.some((each) => isDestroying({ resource: each }) && MAY_HOLD_WEBHOOK.test(each.type))
    ) {
      const reason = `it is not known whether a webhook still calls namespace ${name} once ${change.resource.address} is deleted`;
      draft.markUnknown(change, 'plan-unmodelled', reason, 'webhook-readiness');
      continue;
    }
    for (const part of ['services', 'endpointSlices', 'pods'] as const)
      draft.removeWhere(part, ({ metadata }) => metadata.namespace === name);
    draft.touch(change, `${name}/`);
  }
}
