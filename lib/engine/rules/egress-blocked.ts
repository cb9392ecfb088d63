import { subjectLabel } from '../../model/findings/identity.js';
import type { Evidence, Fix } from '../../model/findings/types.js';
import { groupBy, sortedUnique, uniqueBy } from '../../util/collections.js';
import { capitalise, nameSome } from '../../util/text.js';
import { type Cluster, isComplete } from '../cluster/cluster.js';
import { NO_IMAGES, NO_ROLES } from '../cluster/names/needed-names.js';
import { cniOf, isOn } from '../cluster/nodes/cni.js';
import { type AwsService, hostNameOf, traceToService } from '../cluster/paths/aws-services.js';
import { cloudNodeSites } from '../cluster/paths/node-paths.js';
import { type Path, pathsOut } from '../cluster/paths/paths.js';
import { type PullPath, pullPaths } from '../cluster/paths/pull-paths.js';
import { fipsRegistry, S3, TO_LAYERS, TO_REGISTRY } from '../cluster/paths/registries.js';
import { allPodSites, hasOwnGroups, newPodSites, nodeSite, type Site } from '../cluster/paths/sites.js';
import { ecrRegionOf, fipsRegionOf } from '../cluster/workloads/images.js';
import { workloadOf } from '../cluster/workloads/pods.js';
import { egressFixes } from '../fixes/egress.js';
import { faultyStep } from '../fixes/network-fix.js';
import type { Rule } from './rule.js';
import { type Blockage, causeKey, PathEnd } from './support/blockages.js';
import { connectionRule } from './support/connection-rule.js';
import { affected, fact } from './support/evidence.js';
import { NODE_PARTS } from './support/needs.js';

interface Dependency extends AwsService {
  callers(cluster: Cluster, service: AwsService): Site[];
  harm: string;
}

function pathsToService(cluster: Cluster, from: readonly Site[], service: AwsService): Path[] {
  return pathsOut(cluster, from, { label: service.label, hostName: hostNameOf(cluster, service) }, (world, site) =>
    traceToService(world, site, service),
  );
}

function podsWithVariable(cluster: Cluster, variable: string): Site[] {
  return allPodSites(cluster).filter(
    ({ pod, host }) =>
      host?.kind !== 'hybrid' && pod?.spec.containers.some(({ env }) => env.some(({ name }) => name === variable)),
  );
}

const ROLE_VARIABLE = 'AWS_ROLE_ARN';
const POD_IDENTITY_VARIABLE = 'AWS_CONTAINER_CREDENTIALS_FULL_URI';

/** Under external SNAT pods leave by their own subnet. Those whose node has a way out are surely meant to have one too. */
function podsLeavingAlone(cluster: Cluster, service: AwsService): Site[] {
  if (!isOn(cniOf(cluster).vpcCni?.setting('AWS_VPC_K8S_CNI_EXTERNALSNAT'))) return [];
  const nodePaths = pathsToService(cluster, cloudNodeSites(cluster), service);
  const open = nodePaths.filter(({ trace }) => trace.verdict === 'allowed');
  const connected = new Set(new PathEnd(open, 'from').sites.map(({ host }) => host));
  return allPodSites(cluster).filter((site) => connected.has(site.host) && !hasOwnGroups(site));
}

/** Pods with an IAM role call STS today, and any node may get one, unless the cluster uses Pod Identity instead. */
function stsCallers(cluster: Cluster, service: AwsService): Site[] {
  const withRoles = podsWithVariable(cluster, ROLE_VARIABLE);
  const usesPodIdentity =
    withRoles.length === 0 &&
    isComplete(cluster, 'pods') &&
    podsWithVariable(cluster, POD_IDENTITY_VARIABLE).length > 0;
  const future = usesPodIdentity
    ? []
    : cloudNodeSites(cluster).flatMap(({ host }) => (host ? newPodSites(cluster, host) : []));
  return [...withRoles, ...podsLeavingAlone(cluster, service), ...future];
}

/** The Pod Identity agent asks on a pod's behalf, from the node. */
function podIdentityAgents(cluster: Cluster): Site[] {
  const clients = uniqueBy(podsWithVariable(cluster, POD_IDENTITY_VARIABLE), ({ host }) => host);
  return clients.flatMap(({ host, presence }) => (host ? { ...nodeSite(host), presence } : []));
}

const DEPENDENCIES: readonly Dependency[] = [
  { id: 'ecr.api', label: 'ECR (ecr.api)', hostPrefix: 'api.ecr', callers: cloudNodeSites, harm: NO_IMAGES },
  { id: 'ecr.dkr', label: 'ECR (ecr.dkr)', hostPrefix: 'registry.dkr.ecr', callers: cloudNodeSites, harm: NO_IMAGES },
  { ...S3, callers: cloudNodeSites, harm: NO_IMAGES },
  {
    id: 'ec2',
    label: 'EC2',
    hostPrefix: 'ec2',
    // On Fargate and Auto Mode, AWS manages the interfaces from its own side.
    callers: (cluster) => cloudNodeSites(cluster).filter(({ host }) => host?.kind === 'ec2'),
    harm: 'new nodes do not start and the VPC CNI gets no more addresses',
  },
  { id: 'sts', label: 'STS', hostPrefix: 'sts', callers: stsCallers, harm: NO_ROLES },
  { id: 'eks-auth', label: 'EKS Auth', hostPrefix: 'eks-auth', callers: podIdentityAgents, harm: NO_ROLES },
];

/** A running node once reached ECR and EC2, so what blocks both is new, and no mirror explains its images. */
function pathsOf(cluster: Cluster): Path[] {
  const paths = DEPENDENCIES.flatMap((service) => pathsToService(cluster, service.callers(cluster, service), service));
  const causeOf = ({ trace }: Path): string => causeKey(faultyStep(trace));
  const blocked = paths.filter(({ now, trace }) => now && trace.verdict === 'blocked');
  const byCause = groupBy(blocked, causeOf);
  const wasOpen = (pull: Path): boolean => {
    const lost = dependenciesOn(byCause.get(causeOf(pull)) ?? []).map(({ id }) => id);
    return lost.includes('ecr.dkr') && lost.includes('ec2');
  };
  return [...paths, ...[TO_REGISTRY, TO_LAYERS].flatMap((stage) => pullPaths(cluster, stage, wasOpen))];
}

function dependenciesOn(paths: readonly Path[]): Dependency[] {
  return DEPENDENCIES.filter(({ label }) => paths.some(({ to }) => to === label));
}

function pullsAmong(paths: readonly Path[]): PullPath[] {
  return paths.filter((path): path is PullPath => 'registry' in path);
}

function workloadsOn({ from }: Blockage, pulls: readonly PullPath[]): string[] {
  const pods = new Set([...from.sites.map(({ pod }) => pod), ...pulls.flatMap((pull) => pull.pods)]);
  return [...pods].flatMap((pod) => (pod ? subjectLabel(workloadOf(pod)) : []));
}

function pullFacts(pulls: readonly PullPath[]): Evidence[] {
  const images = sortedUnique(pulls.flatMap(({ failure }) => failure?.image ?? []));
  return images.length > 0 ? [fact('Failing pulls', nameSome(images))] : [];
}

const FIPS_NOTE =
  'Nodes in FIPS mode sign in to the registry by a FIPS name too, which takes an endpoint for ecr-fips.api.';

function fixesFor(cluster: Cluster, { toFix }: Blockage, pulls: readonly PullPath[]): Fix[] {
  const fips = pulls.flatMap(({ registry }) => fipsRegistry(cluster, registry) ?? []);
  return egressFixes(cluster, toFix, [...DEPENDENCIES, ...fips]).map((fix) =>
    fips.length > 0 && fix.changes?.some(({ type }) => type === 'interface-endpoint')
      ? { ...fix, note: FIPS_NOTE }
      : fix,
  );
}

export const egressBlocked: Rule = connectionRule({
  name: 'egress-blocked',
  reports: 'Nodes or pods cannot reach their registries, S3, EC2 or STS by gateway, VPC endpoint or their proxy.',
  explains: ['no-way-out', 'endpoint-policy'],
  order: 610,
  affectedBy: ['egress'],
  needs: [...NODE_PARTS, 'vpcEndpoints'],
  podNeeds: ['nodes', 'pods'],
  connections: (cluster) =>
    cluster.eks && {
      paths: pathsOf(cluster),
      ifNone: { code: 'no-nodes', reason: 'no node was found in the VPC' },
    },
  harm(blockage, cluster) {
    const { from, worst, paths } = blockage;
    const registries = sortedUnique(pullsAmong(worst).map(({ to }) => `${to}`));
    const lost = [...dependenciesOn(worst), ...registries.map((label) => ({ label, harm: NO_IMAGES }))];
    const pulls = pullsAmong(paths);
    const services = paths.map(({ to }) => `${to}`);
    return {
      from: `${from.hasNodes ? 'Nodes' : 'Pods'} of ${from.label}`,
      to: nameSome(lost.map(({ label }) => label)),
      severity: 'high',
      impact: `${capitalise([...new Set(lost.map(({ harm }) => harm))].join('; '))}.`,
      evidence: [
        ...affected('services', services),
        ...(pulls.length > 0 ? affected('workloads', workloadsOn(blockage, pulls)) : from.listWorkloads()),
        ...pullFacts(pulls),
      ],
      fixes: fixesFor(cluster, blockage, pulls),
      cutOff: [
        ...dependenciesOn(paths).map(({ id }) => id),
        ...pulls.flatMap(({ registry }) => ((ecrRegionOf(registry) ?? fipsRegionOf(registry)) ? 'ecr.dkr' : [])),
        ...pulls.flatMap(({ registry, to }) => (to === registry ? [] : S3.id)),
      ],
      domains: pulls.map(({ registry }) => registry.replace(/:\d+$/, '')),
    };
  },
});
