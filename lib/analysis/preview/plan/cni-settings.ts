import { cniOf } from '../../../engine/cluster/nodes/cni.js';
import { daemonPods, qualifiedName } from '../../../engine/cluster/workloads/pods.js';
import { type Fields, fieldsOf } from '../../../model/snapshot/files/listing.js';
import type { Container, PodSpec } from '../../../model/snapshot/schemas/workloads.js';
import { applyToAddon, settingsChange } from './addons.js';
import type { Draft } from './draft.js';
import { differences } from './resources.js';
import type { Change } from './values.js';

/** The rules read these, and take one that is not set as the chart's default. */
const JUDGED =
  /^(AWS_VPC_K8S_CNI_(EXTERNALSNAT|EXCLUDE_SNAT_CIDRS)|ENABLE_(PREFIX_DELEGATION|SUBNET_DISCOVERY)|(POD_SECURITY_GROUP|NETWORK_POLICY)_ENFORCING_MODE|(WARM_IP|WARM_PREFIX|MINIMUM_IP)_TARGET|MAX_ENI)$/;
/** What these do depends on ENIConfigs, which the same plan may bring. */
const CUSTOM_NETWORKING = /^(AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG|ENI_CONFIG_(LABEL|ANNOTATION)_DEF)$/;
const HARMLESS =
  /^(WARM_ENI_TARGET|ADDITIONAL_ENI_TAGS|IP_COOLDOWN_PERIOD|DISABLE_(METRICS|INTROSPECTION)|AWS_VPC_K8S_(CNI|PLUGIN)_LOG(_?LEVEL|_FILE))$/;
const POLICY_FLAG = '--enable-network-policy=';
const CONFIG_MAP = { namespace: 'kube-system', name: 'amazon-vpc-cni' };

function editAgent(draft: Draft, edit: (container: Container) => Container): void {
  const edited = (spec: PodSpec): PodSpec => ({ ...spec, containers: spec.containers.map(edit) });
  const pods = new Set(daemonPods(draft.cluster(), 'aws-node'));
  draft.updateAll('pods', (pod) => (pods.has(pod) ? { ...pod, spec: edited(pod.spec) } : pod));
  draft.updateAll('daemonSets', (item) => {
    if (item.metadata.name !== 'aws-node') return item;
    const { template } = item.spec;
    return { ...item, spec: { ...item.spec, template: { ...template, spec: edited(template.spec) } } };
  });
}

function setVariables(draft: Draft, names: readonly string[], values: Fields): void {
  const given = names.flatMap((name) => (name in values ? { name, value: String(values[name]) } : []));
  editAgent(draft, (container) => {
    const kept = container.env.filter(({ name }) => !names.includes(name));
    return { ...container, env: container.name === 'aws-node' ? [...kept, ...given] : kept };
  });
}

function setPolicies(draft: Draft, value: string): void {
  editAgent(draft, (container) => {
    const kept = container.args.filter((each) => !each.startsWith(POLICY_FLAG));
    return { ...container, args: [...kept, POLICY_FLAG + value] };
  });
  draft.update('configMaps', qualifiedName(CONFIG_MAP), (map) => ({
    ...map,
    data: { ...map.data, 'enable-network-policy-controller': value },
  }));
}

/** False when the change is of another kind, and is still to be reported. */
function applySettings(draft: Draft, change: Change): boolean {
  const settings = settingsChange(change);
  const agent = cniOf(draft.original).vpcCni;
  // A finding would quote a sensitive value.
  if (!settings || !agent || change.after?.isSensitive('configuration_values')) return false;
  const [{ env: oldEnv, ...old }, { env: newEnv, ...fresh }] = settings;
  const installs = draft.changing('helm_release', 'kubectl_manifest', 'kubernetes_manifest');
  const mayBringConfigs = installs.length > 0 || fresh.eniConfig !== undefined;
  const variables = differences(fieldsOf(oldEnv), fieldsOf(newEnv)).filter((name) => !HARMLESS.test(name));
  const judged = variables.filter((name) => JUDGED.test(name) || (CUSTOM_NETWORKING.test(name) && !mayBringConfigs));
  const others = differences(old, fresh);
  if (judged.length > 0) setVariables(draft, judged, fieldsOf(newEnv));
  if (others.includes('enableNetworkPolicy')) setPolicies(draft, String(fresh.enableNetworkPolicy ?? false));
  draft.touch(change, qualifiedName(agent));
  const unjudged = [
    ...variables.filter((name) => !judged.includes(name)).map((name) => `env.${name}`),
    ...others.filter((key) => key !== 'enableNetworkPolicy'),
  ];
  if (unjudged.length > 0) {
    const reason = `previewing ${unjudged.join(', ')} in ${change.resource.address} is not supported`;
    draft.markUnknown(change, 'plan-unmodelled', reason);
  }
  return true;
}

export function applyCniSettings(draft: Draft): void {
  applyToAddon(draft, 'vpc-cni', applySettings);
}
