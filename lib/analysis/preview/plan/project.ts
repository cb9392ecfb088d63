import { type Cluster, createCluster } from '../../../engine/cluster/cluster.js';
import { coverageOf } from '../../../engine/rules/coverage.js';
import type { Snapshot } from '../../../model/snapshot/snapshot.js';
import { remember } from '../../../util/collections.js';
import type { Projection, ProjectionOptions } from '../proposal.js';
import { applyAccessEntries } from './access-entries.js';
import { applyAcls } from './acls.js';
import { applyAwsAuth } from './aws-auth.js';
import { applyCluster } from './cluster.js';
import { applyCniSettings } from './cni-settings.js';
import { Configuration } from './configuration.js';
import { applyCoreDnsSettings } from './coredns-settings.js';
import { applyCredentialServers } from './credential-servers.js';
import { applyDataServices } from './data-services.js';
import type { PlanDocument } from './document.js';
import { Draft, editOf } from './draft.js';
import { applyEndpointPolicies } from './endpoint-policies.js';
import { applyEndpoints } from './endpoints.js';
import { applyGateways } from './gateways.js';
import { applyGroupRules } from './group-rules.js';
import { createGroups, deleteGroups } from './groups.js';
import { applyLoadBalancers } from './load-balancers.js';
import { deleteNamespaces } from './namespaces.js';
import { deleteNetworkAddons } from './network-addons.js';
import { applyNodeGroups } from './node-groups.js';
import { applyPodRoles } from './pod-roles.js';
import { applyPrefixLists } from './prefix-lists.js';
import { redactor, secretsOf } from './redaction.js';
import { References } from './references.js';
import { bearsOnCluster, idsUsedBy } from './relevance.js';
import { fromChange, resourcesOf } from './resources.js';
import { applyRoles } from './roles.js';
import { applyRoutes } from './routes.js';
import { applyScalingGroups } from './scaling-groups.js';
import { createSubnets, deleteSubnets } from './subnets.js';
import { supportsIn } from './supports.js';
import { applyTableAssociations } from './table-associations.js';
import { applyTags } from './tags.js';
import { applyTemplates, noteUnusedVersions } from './templates.js';
import { reportUnsupported } from './unsupported.js';
import { applyVpcBlocks, applyVpcSettings } from './vpc.js';
import { applyZones } from './zones.js';

/** What others refer to is made first and deleted last. */
const STAGES = [
  applyVpcSettings,
  applyVpcBlocks,
  createSubnets,
  applyPrefixLists,
  createGroups,
  applyTags,
  applyGroupRules,
  applyAcls,
  applyRoutes,
  applyTableAssociations,
  applyGateways,
  applyEndpoints,
  applyLoadBalancers,
  applyEndpointPolicies,
  applyZones,
  applyDataServices,
  applyCluster,
  applyAccessEntries,
  applyAwsAuth,
  applyTemplates,
  applyNodeGroups,
  noteUnusedVersions,
  applyScalingGroups,
  applyRoles,
  applyCniSettings,
  applyCoreDnsSettings,
  applyCredentialServers,
  applyPodRoles,
  deleteNetworkAddons,
  deleteNamespaces,
  deleteGroups,
  deleteSubnets,
];

export const TOUCHES_NOTHING = "The plan changes nothing that this cluster's connections depend on.";

/** Gives the function that applies a plan to a cluster. */
export function projector(document: PlanDocument): (snapshot: Snapshot, options: ProjectionOptions) => Projection {
  const resources = resourcesOf(document);
  const deferred = (document.deferred_changes ?? []).map(({ resource_change }) => fromChange(resource_change));
  const references = new References(new Configuration(document, resources), resources);
  const supportsOf = supportsIn(resources);
  const secrets = secretsOf(document, resources);
  // The same snapshot comes again for each edit that is left out.
  const originals = new WeakMap<Snapshot, Cluster>();

  return (snapshot, options) => {
    const before = remember(originals, snapshot, () => createCluster(snapshot, options));
    const draft = new Draft(before, resources, references, options);
    if (draft.vpcId === undefined)
      return { snapshot, edits: [], unknowns: [], assumptions: [], redact: redactor(secrets, snapshot, draft.madeUp) };
    for (const stage of STAGES) stage(draft);
    reportUnsupported(draft, deferred);

    const after = draft.cluster();
    const used = new Set([before, after].flatMap(idsUsedBy));
    const effects = [...draft.effects].filter(([resource, effect]) => bearsOnCluster(resource, effect, used));
    const edits = effects.flatMap(([resource, effect]) => editOf(resource, effect, supportsOf(resource)));
    const isChanged = [...draft.effects.keys()].some(({ action }) => action !== 'none');
    return {
      snapshot: isChanged ? draft.toSnapshot() : snapshot,
      edits,
      drained: draft.drained,
      shortfalls: draft.shortfalls,
      unknowns: effects.flatMap(([, { unknowns }]) => unknowns),
      assumptions:
        edits.length === 0 && coverageOf(before, {}).complete
          ? [TOUCHES_NOTHING]
          : draft.assumptionsOf(effects.map(([resource]) => resource)),
      redact: redactor(secrets, snapshot, draft.madeUp),
    };
  };
}
