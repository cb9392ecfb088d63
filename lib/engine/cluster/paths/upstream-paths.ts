import type { ResolverRule } from '../../../model/snapshot/schemas/dns.js';
import { formatIp, isIn, tryParseIp } from '../../network/address.js';
import {
  addressStep,
  addressTrace,
  type Endpoint,
  type Trace,
  type Traffic,
  traceOf,
  worstTrace,
} from '../../network/flow.js';
import { checkPolicies } from '../../policy/enforcement.js';
import type { Cluster } from '../cluster.js';
import { coreDnsUpstreams, nodeServers, type Server, type Upstream } from '../names/upstreams.js';
import { resolverRulesOf } from '../names/vpc-resolver.js';
import { DNS_PORT, resolveDns } from '../workloads/dns.js';
import { readyBackends, resolveService, sitesByPort, throughService } from '../workloads/services.js';
import { traceBetween } from './connections.js';
import { cloudNodeSites } from './node-paths.js';
import type { Path } from './paths.js';
import { classesOf, networkKeyOf, policyKeyOf, type SiteClass } from './site-classes.js';
import { type Site, siteAt, siteOf, withFutureSites } from './sites.js';

export interface UpstreamPath extends Path {
  /** Who asks, such as `CoreDNS`. */
  asker: string;
  zone: string;
  /** TCP beside UDP, which only large answers need. */
  isFallback: boolean;
}

type KnownServer = Extract<Server, { traffic: Traffic }>;
const UDP: Traffic = { protocol: 'udp', port: DNS_PORT };

function traceToSite(cluster: Cluster, from: Site, to: Site, traffic: Traffic): Trace {
  return traceOf([...checkPolicies(cluster, from, to, traffic), ...traceBetween(cluster, from, to, traffic).steps]);
}

/** Undefined when the address is no Service's. Consul, for one, is forwarded to by its cluster IP. */
function traceToService(cluster: Cluster, from: Site, { address }: KnownServer, traffic: Traffic): Trace | undefined {
  const ip = formatIp(address);
  const service = cluster.parts.services.items.find(({ spec }) => spec.clusterIP === ip);
  const range = cluster.eks?.kubernetesNetworkConfig?.serviceIpv4Cidr;
  if (!service)
    return range && isIn([range], address) && !cluster.network.locate(address).place
      ? addressTrace('unknown', `no Service was found with the address ${ip}`)
      : undefined;
  const { namespace = '', name } = service.metadata;
  const { port = DNS_PORT, protocol } = traffic;
  const resolution = resolveService(cluster, namespace, name, port, protocol === 'tcp' ? 'tcp' : 'udp');
  const traces = sitesByPort(readyBackends(resolution)).flatMap((backends) =>
    throughService(backends.sites, service, port).map((to) =>
      traceToSite(cluster, from, to, { protocol, port: backends.port }),
    ),
  );
  return worstTrace(traces) ?? addressTrace('unknown', `no ready pod was found behind Service ${namespace}/${name}`);
}

function traceToServer(cluster: Cluster, from: Site, server: Server, traffic: Traffic): Trace {
  if (!('address' in server)) return addressTrace('unknown', server.whyUnknown);
  const { address, isAmazon, label } = server;
  if (!isAmazon)
    return (
      traceToService(cluster, from, server, traffic) ?? traceToSite(cluster, from, siteAt(cluster, address), traffic)
    );
  const resolver = siteOf({ role: 'address', endpoint: { address }, presence: 'now' });
  const unfiltered = addressStep('allowed', `${label} is the VPC's resolver, which no security group or ACL filters`);
  return traceOf([...checkPolicies(cluster, from, resolver, traffic), unfiltered]);
}

/** A client tries the next server, so lookups fail only when it reaches none. */
function pathsTo(cluster: Cluster, asker: string, from: SiteClass, { zone, servers }: Upstream): UpstreamPath[] {
  const pathOf = (server: Server, traffic: Traffic, isFallback: boolean): UpstreamPath => {
    const retrace = (world: Cluster): Trace => traceToServer(world, from[0], server, traffic);
    return { from, to: server.label, traffic, now: false, trace: retrace(cluster), retrace, asker, zone, isFallback };
  };
  const first = servers.map((server) => pathOf(server, 'traffic' in server ? server.traffic : UDP, false));
  const now = from[0].presence === 'now' && first.every(({ trace }) => trace.verdict === 'blocked');
  const fallbacks = servers.flatMap((server) =>
    'traffic' in server && server.traffic.protocol === 'udp'
      ? pathOf(server, { ...server.traffic, protocol: 'tcp' }, true)
      : [],
  );
  // Whether TCP gets through is worth no unknown of its own.
  return [...first.map((path) => ({ ...path, now })), ...fallbacks.filter(({ trace }) => trace.verdict !== 'unknown')];
}

function pathsFrom(cluster: Cluster, asker: string, sites: Site[], upstreams: readonly Upstream[]): UpstreamPath[] {
  const [byNetwork, byPolicy] = [networkKeyOf(cluster), policyKeyOf(cluster)];
  return classesOf(sites, (site) => `${byNetwork(site)} ${site.pod && byPolicy(site)}`).flatMap(({ sites: from }) =>
    upstreams.flatMap((upstream) => pathsTo(cluster, asker, from, upstream)),
  );
}

/** A node asks for itself, and for the cache or the Auto Mode CoreDNS that runs on it. */
export function upstreamPaths(cluster: Cluster): UpstreamPath[] {
  const replicas = readyBackends(resolveDns(cluster, 'udp')).map(({ site }) => site);
  // A hybrid node has its own network, and its own resolv.conf.
  const inVpc = withFutureSites(cluster, replicas).filter(({ host }) => host?.kind !== 'hybrid');
  return [
    ...pathsFrom(cluster, 'CoreDNS', inVpc, coreDnsUpstreams(cluster)),
    ...pathsFrom(cluster, 'nodes', cloudNodeSites(cluster), [{ zone: '', servers: nodeServers(cluster) }]),
  ];
}

/** A file that does not name its endpoint is matched by the interfaces' descriptions, or is of the only endpoint. */
function outboundSites({ parts, network }: Cluster, id: string | undefined): Site[] {
  const endpoint = parts.resolverEndpoints.items.find(({ Id }) => Id === id);
  const described = parts.networkInterfaces.items.filter(({ Description }) => Description?.includes(`: ${id}:`));
  const isOnly = endpoint !== undefined && parts.resolverEndpoints.items.length === 1;
  const listed = parts.resolverAddresses.items.filter(({ ResolverEndpointId: of }) => (of ? of === id : isOnly));
  const addresses = described.length > 0 ? described.map((nic) => nic.PrivateIpAddress) : listed.map(({ Ip }) => Ip);
  return addresses.flatMap((text) => {
    const address = tryParseIp(text);
    const found = address && network.locate(address);
    if (!found?.place?.subnetId || found.place.vpcId !== (endpoint?.HostVPCId ?? found.place.vpcId)) return [];
    const groupIds = found.groupIds ?? endpoint?.SecurityGroupIds;
    return siteOf({ role: 'address', endpoint: { ...found, groupIds }, presence: 'now' });
  });
}

function targetsOf({ TargetIps }: ResolverRule): Server[] {
  return TargetIps.flatMap(({ Ip, Port, Protocol = 'Do53' }) => {
    const address = tryParseIp(Ip);
    const isPlain = Protocol === 'Do53';
    const traffic = { protocol: isPlain ? 'udp' : 'tcp', port: Port ?? (isPlain ? DNS_PORT : 443) };
    return address ? { label: formatIp(address), address, traffic, isAmazon: false } : [];
  });
}

/** From the outbound endpoint of each of the VPC's forwarding rules. `unseen` are the rules that cannot be followed. */
export function forwardingPaths(cluster: Cluster): { paths: UpstreamPath[]; unseen: ResolverRule[] } {
  const rules = resolverRulesOf(cluster).filter(({ RuleType }) => RuleType === 'FORWARD');
  const traced = rules.map((rule) => {
    const upstream = { zone: rule.DomainName ?? '', servers: targetsOf(rule) };
    const asker = `The outbound endpoint ${rule.ResolverEndpointId} of ${rule.Id}`;
    const paths = outboundSites(cluster, rule.ResolverEndpointId).flatMap((site) =>
      pathsTo(cluster, asker, [site], upstream),
    );
    // Resolver sends each query from more than one of the endpoint's addresses.
    const isDown = paths.every(({ now, isFallback }) => now || isFallback);
    return { rule, paths: paths.map((path) => ({ ...path, now: path.now && isDown })) };
  });
  return {
    paths: traced.flatMap(({ paths }) => paths),
    unseen: traced.flatMap(({ rule, paths }) => (paths.length === 0 ? rule : [])),
  };
}

/** Where the DNS servers are that the cluster or the VPC's rules forward to. */
export function dnsServerEndpoints(cluster: Cluster): Endpoint[] {
  return [
    ...coreDnsUpstreams(cluster).flatMap(({ servers }) => servers),
    ...nodeServers(cluster),
    ...resolverRulesOf(cluster).flatMap(targetsOf),
  ].flatMap((server) => ('address' in server ? cluster.network.locate(server.address) : []));
}
