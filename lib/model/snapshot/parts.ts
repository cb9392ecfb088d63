import { extra, objects, only, type PartDefinition, perPod, reply, required } from './part-definition.js';
import * as addons from './schemas/addons.js';
import { adminPolicy } from './schemas/admin-policies.js';
import * as cniPolicies from './schemas/cni-policies.js';
import * as compute from './schemas/compute.js';
import * as credentials from './schemas/credentials.js';
import * as data from './schemas/data-services.js';
import * as dns from './schemas/dns.js';
import * as eks from './schemas/eks.js';
import * as eksPolicies from './schemas/eks-policies.js';
import * as exposure from './schemas/exposure.js';
import * as elb from './schemas/load-balancers.js';
import * as observations from './schemas/observations.js';
import * as rbac from './schemas/rbac.js';
import * as services from './schemas/services.js';
import * as vpc from './schemas/vpc.js';
import * as webhooks from './schemas/webhooks.js';
import * as workloads from './schemas/workloads.js';

const ADMISSION = 'admissionregistration.k8s.io/v1';
const EKS_NETWORKING = 'networking.k8s.aws/v1alpha1';
const RBAC = 'rbac.authorization.k8s.io/v1';
const POLICY_API = 'policy.networking.k8s.io';
const CALICO = 'crd.projectcalico.org/v1';
const GATEWAY_API = 'gateway.networking.k8s.io/v1';
const ELB_CONTROLLER = 'elbv2.k8s.aws/v1beta1';
const AUTO_MODE = 'eks.amazonaws.com/v1';
const custom = { custom: true } as const;
const byName = { byName: true } as const;

/** Everything that a snapshot can hold. The file reader, the collectors and the ClusterRole all follow this table. */
export const PARTS = {
  cluster: required(reply('the cluster', 'cluster', eks.cluster, 'arn')),
  nodegroups: reply('node groups', 'nodegroup', eks.nodegroup, 'nodegroupName'),
  fargateProfiles: reply('Fargate profiles', 'fargateProfile', eks.fargateProfile, 'fargateProfileName'),
  addons: reply('add-ons', 'addon', eks.addon, 'addonName'),
  accessEntries: reply('access entries', 'accessEntries', eks.accessEntry, (arn) => arn),
  nodeAccessEntries: extra(reply('described access entries', 'accessEntry', eks.describedAccessEntry, 'principalArn')),
  vpcs: required(reply('VPCs', 'Vpcs', vpc.vpc, 'VpcId')),
  vpcAttributes: reply(
    'VPC attributes',
    'VpcAttributes',
    vpc.vpcAttribute,
    (item) => `${item.VpcId}/${item.EnableDnsSupport ? 'support' : 'hostnames'}`,
  ),
  dhcpOptions: reply('DHCP options', 'DhcpOptions', vpc.dhcpOptions, 'DhcpOptionsId'),
  subnets: required(reply('subnets', 'Subnets', vpc.subnet, 'SubnetId')),
  routeTables: required(reply('route tables', 'RouteTables', vpc.routeTable, 'RouteTableId')),
  networkAcls: required(reply('network ACLs', 'NetworkAcls', vpc.networkAcl, 'NetworkAclId')),
  securityGroups: required(reply('security groups', 'SecurityGroups', vpc.securityGroup, 'GroupId')),
  networkInterfaces: required(
    reply('network interfaces', 'NetworkInterfaces', vpc.networkInterface, 'NetworkInterfaceId'),
  ),
  natGateways: reply('NAT gateways', 'NatGateways', vpc.natGateway, 'NatGatewayId'),
  internetGateways: reply('internet gateways', 'InternetGateways', vpc.internetGateway, 'InternetGatewayId'),
  egressOnlyInternetGateways: reply(
    'egress-only gateways',
    'EgressOnlyInternetGateways',
    vpc.egressOnlyInternetGateway,
    'EgressOnlyInternetGatewayId',
  ),
  vpcEndpoints: reply('VPC endpoints', 'VpcEndpoints', vpc.vpcEndpoint, 'VpcEndpointId'),
  prefixLists: reply(
    'prefix lists',
    'PrefixLists',
    vpc.prefixList,
    (item) => `${item.PrefixListId}${item.Cidrs ? '/cidrs' : ''}`,
  ),
  prefixListEntries: reply(
    'prefix list entries',
    'Entries',
    vpc.prefixListEntry,
    (item) => `${item.PrefixListId}/${item.Cidr}`,
  ),
  vpcPeeringConnections: reply(
    'peering connections',
    'VpcPeeringConnections',
    vpc.vpcPeeringConnection,
    'VpcPeeringConnectionId',
  ),
  transitGatewayAttachments: reply(
    'transit gateway attachments',
    'TransitGatewayAttachments',
    vpc.transitGatewayAttachment,
    'TransitGatewayAttachmentId',
  ),
  transitGatewayVpcAttachments: reply(
    'transit gateway VPC attachments',
    'TransitGatewayVpcAttachments',
    vpc.transitGatewayVpcAttachment,
    'TransitGatewayAttachmentId',
  ),
  transitGatewayRoutes: reply(
    'transit gateway routes',
    'Routes',
    vpc.transitGatewayRoute,
    (item) => `${item.TransitGatewayRouteTableId}/${item.PrefixListId}/${item.DestinationCidrBlock}`,
  ),
  instances: reply('instances', 'Instances', compute.instance, 'InstanceId'),
  instanceTypes: extra(reply('instance types', 'InstanceTypes', compute.instanceType, 'InstanceType')),
  launchTemplateVersions: reply(
    'launch templates',
    'LaunchTemplateVersions',
    compute.launchTemplateVersion,
    (item) => `${item.LaunchTemplateId}/${item.VersionNumber}`,
  ),
  autoScalingGroups: reply(
    'Auto Scaling groups',
    'AutoScalingGroups',
    compute.autoScalingGroup,
    'AutoScalingGroupName',
  ),
  instanceProfiles: reply('instance profiles', 'InstanceProfiles', compute.instanceProfile, 'Arn'),
  iamRoles: extra(reply<credentials.Role>('IAM roles', 'Roles', credentials.role, 'Arn')),
  oidcProviders: extra(
    reply('OIDC providers', 'OpenIDConnectProviderList', credentials.oidcProvider, ({ Arn, Url }) => `${Arn ?? Url}`),
  ),
  podIdentityAssociations: extra(
    reply<credentials.PodIdentityAssociation>(
      'Pod Identity associations',
      'associations',
      credentials.podIdentityAssociation,
      ({ associationId, roleArn }) => `${associationId}${roleArn ? '/described' : ''}`,
    ),
  ),
  loadBalancers: extra(reply('load balancers', 'LoadBalancers', elb.loadBalancer, 'LoadBalancerName')),
  targetGroups: extra(reply('target groups', 'TargetGroups', elb.targetGroup, 'TargetGroupName')),
  classicLoadBalancers: extra(
    reply('Classic Load Balancers', 'LoadBalancerDescriptions', elb.classicLoadBalancer, 'LoadBalancerName'),
  ),
  targetHealth: extra(reply('target health', 'TargetHealth', elb.targetHealth, elb.healthKey)),
  targetGroupAttributes: extra(
    reply('target group attributes', 'TargetGroupAttributes', elb.targetGroupAttributes, 'Of'),
  ),
  dbInstances: extra(reply('RDS instances', 'DBInstances', data.dbInstance, 'DBInstanceIdentifier')),
  dbClusters: extra(reply('RDS clusters', 'DBClusters', data.dbCluster, 'DBClusterIdentifier')),
  dbProxies: extra(reply('RDS proxies', 'DBProxies', data.dbProxy, 'DBProxyName')),
  dbProxyEndpoints: extra(
    reply(
      'RDS Proxy endpoints',
      'DBProxyEndpoints',
      data.dbProxyEndpoint,
      (item) => `${item.DBProxyName}/${item.DBProxyEndpointName}`,
    ),
  ),
  replicationGroups: extra(
    reply('cache replication groups', 'ReplicationGroups', data.replicationGroup, 'ReplicationGroupId'),
  ),
  cacheClusters: extra(reply('cache clusters', 'CacheClusters', data.cacheCluster, 'CacheClusterId')),
  cacheSubnetGroups: extra(
    reply('cache subnet groups', 'CacheSubnetGroups', data.cacheSubnetGroup, 'CacheSubnetGroupName'),
  ),
  serverlessCaches: extra(reply('serverless caches', 'ServerlessCaches', data.serverlessCache, 'ServerlessCacheName')),
  mountTargets: extra(reply('EFS mount targets', 'MountTargets', data.mountTarget, 'MountTargetId')),
  kafkaClusters: extra(reply('MSK clusters', 'ClusterInfoList', data.kafkaCluster, 'ClusterArn')),
  kafkaNodes: extra(
    only(
      reply(
        'MSK brokers',
        'NodeInfoList',
        data.kafkaNode,
        (item) => `${item.NodeARN}/${item.BrokerNodeInfo?.Endpoints}`,
      ),
      (item) => item.BrokerNodeInfo !== undefined,
    ),
  ),
  bootstrapBrokers: extra(
    reply('MSK bootstrap brokers', 'BootstrapBrokers', data.bootstrapBrokers, 'BootstrapBrokerStringSaslIam'),
  ),
  searchDomains: extra(reply('OpenSearch domains', 'DomainStatusList', data.searchDomain, 'DomainName')),
  hostedZones: extra(
    reply(
      'private hosted zones',
      'HostedZoneSummaries',
      dns.hostedZone,
      (item) => `${item.HostedZoneId}/${item.VpcId}`,
    ),
  ),
  zoneRecords: extra(
    only(
      reply(
        'DNS records',
        'ResourceRecordSets',
        dns.zoneRecord,
        (item) => `${item.Zone}/${item.Name}/${item.Type}/${item.SetIdentifier}`,
      ),
      ({ Type }) => dns.READ_RECORD_TYPES.test(Type),
    ),
  ),
  resolverRuleAssociations: extra(
    reply(
      'Resolver rule associations',
      'ResolverRuleAssociations',
      dns.resolverRuleAssociation,
      (item) => `${item.VPCId}/${item.ResolverRuleId}`,
    ),
  ),
  resolverRules: extra(reply('Resolver rules', 'ResolverRules', dns.resolverRule, 'Id')),
  resolverEndpoints: extra(reply('Resolver endpoints', 'ResolverEndpoints', dns.resolverEndpoint, 'Id')),
  resolverAddresses: extra(reply("Resolver endpoints' addresses", 'IpAddresses', dns.resolverAddress, 'IpId')),
  firewallAssociations: extra(
    reply(
      'DNS Firewall associations',
      'FirewallRuleGroupAssociations',
      dns.firewallAssociation,
      (item) => `${item.VpcId}/${item.FirewallRuleGroupId}`,
    ),
  ),
  firewallRules: extra(
    reply(
      'DNS Firewall rules',
      'FirewallRules',
      dns.firewallRule,
      (item) => `${item.FirewallRuleGroupId}/${item.Priority}`,
    ),
  ),
  firewallDomainLists: extra(reply('DNS Firewall domain lists', 'FirewallDomainLists', dns.firewallDomainList, 'Id')),
  firewallDomains: extra(
    reply(
      'DNS Firewall domains',
      'FirewallDomains',
      dns.firewallDomains,
      (item) => `${item.FirewallDomainListId}/${item.Domains[0]}`,
    ),
  ),
  dnsProfiles: extra(
    reply(
      'Route 53 Profiles',
      'ProfileAssociations',
      dns.profileAssociation,
      (item) => `${item.ResourceId}/${item.ProfileId}`,
    ),
  ),
  controlPlaneLogs: reply(
    'control plane logs',
    'ControlPlaneLogs',
    observations.logLine,
    (line) => `${line.at}/${line.message}`,
  ),

  namespaces: required(objects('v1', 'Namespace', 'namespaces', workloads.namespace)),
  nodes: required(objects('v1', 'Node', 'nodes', workloads.node)),
  pods: required(perPod(objects('v1', 'Pod', 'pods', workloads.pod))),
  services: required(objects('v1', 'Service', 'services', services.service)),
  endpointSlices: required(
    perPod(objects('discovery.k8s.io/v1', 'EndpointSlice', 'endpointslices', services.endpointSlice)),
  ),
  mutatingWebhooks: required(
    objects(ADMISSION, 'MutatingWebhookConfiguration', 'mutatingwebhookconfigurations', webhooks.webhookConfiguration),
  ),
  validatingWebhooks: required(
    objects(
      ADMISSION,
      'ValidatingWebhookConfiguration',
      'validatingwebhookconfigurations',
      webhooks.webhookConfiguration,
    ),
  ),
  apiServices: objects('apiregistration.k8s.io/v1', 'APIService', 'apiservices', webhooks.apiService),
  customResourceDefinitions: objects(
    'apiextensions.k8s.io/v1',
    'CustomResourceDefinition',
    'customresourcedefinitions',
    webhooks.customResourceDefinition,
  ),
  serviceAccounts: extra(
    only(objects('v1', 'ServiceAccount', 'serviceaccounts', credentials.serviceAccount), credentials.namesRole),
  ),
  daemonSets: objects('apps/v1', 'DaemonSet', 'daemonsets', workloads.workload),
  deployments: objects('apps/v1', 'Deployment', 'deployments', workloads.workload),
  persistentVolumes: extra(
    only(
      objects('v1', 'PersistentVolume', 'persistentvolumes', data.persistentVolume),
      (volume) => data.fileSystemOf(volume) !== undefined,
    ),
  ),
  ingresses: objects('networking.k8s.io/v1', 'Ingress', 'ingresses', services.ingress),
  ingressClasses: extra(objects('networking.k8s.io/v1', 'IngressClass', 'ingressclasses', exposure.ingressClass)),
  ingressClassParams: extra(
    objects(ELB_CONTROLLER, 'IngressClassParams', 'ingressclassparams', exposure.ingressClassParams, custom),
  ),
  autoIngressClassParams: extra(
    objects(AUTO_MODE, 'IngressClassParams', 'ingressclassparams', exposure.ingressClassParams, custom),
  ),
  targetGroupBindings: extra(
    objects(ELB_CONTROLLER, 'TargetGroupBinding', 'targetgroupbindings', exposure.targetGroupBinding, custom),
  ),
  autoTargetGroupBindings: extra(
    objects(AUTO_MODE, 'TargetGroupBinding', 'targetgroupbindings', exposure.targetGroupBinding, custom),
  ),
  gatewayClasses: extra(objects(GATEWAY_API, 'GatewayClass', 'gatewayclasses', exposure.gatewayClass, custom)),
  gateways: extra(objects(GATEWAY_API, 'Gateway', 'gateways', exposure.gateway, custom)),
  httpRoutes: extra(objects(GATEWAY_API, 'HTTPRoute', 'httproutes', exposure.route, custom)),
  grpcRoutes: extra(objects(GATEWAY_API, 'GRPCRoute', 'grpcroutes', exposure.route, custom)),
  tlsRoutes: extra(objects(GATEWAY_API, 'TLSRoute', 'tlsroutes', exposure.route, custom)),
  tcpRoutes: extra(objects(GATEWAY_API, 'TCPRoute', 'tcproutes', exposure.route, custom)),
  udpRoutes: extra(objects(GATEWAY_API, 'UDPRoute', 'udproutes', exposure.route, custom)),
  networkPolicies: objects('networking.k8s.io/v1', 'NetworkPolicy', 'networkpolicies', services.networkPolicy),
  events: only(objects('v1', 'Event', 'events', observations.event), (item) => Boolean(item.message || item.note)),
  roleBindings: extra(objects(RBAC, 'RoleBinding', 'rolebindings', rbac.roleBinding)),
  clusterRoleBindings: extra(objects(RBAC, 'ClusterRoleBinding', 'clusterrolebindings', rbac.roleBinding)),
  roles: extra(objects(RBAC, 'Role', 'roles', rbac.role)),
  clusterRoles: extra(objects(RBAC, 'ClusterRole', 'clusterroles', rbac.role)),
  leases: only(
    extra(objects('coordination.k8s.io/v1', 'Lease', 'leases', rbac.lease)),
    ({ metadata }) => metadata.namespace !== rbac.NODE_LEASES,
  ),
  configMaps: objects('v1', 'ConfigMap', 'configmaps', workloads.configMap, byName),
  // A ConfigMap too, and a part of its own since a role may lack its grant.
  corefiles: extra({
    ...only(objects('v1', 'ConfigMap', 'configmaps', dns.coreDnsConfig, byName), ({ metadata }) =>
      dns.isCoreDnsConfig(metadata),
    ),
    label: "CoreDNS's ConfigMap",
  }),
  secrets: objects('v1', 'Secret', 'secrets', workloads.secret, byName),
  eniConfigs: objects('crd.k8s.amazonaws.com/v1alpha1', 'ENIConfig', 'eniconfigs', addons.eniConfig, custom),
  clusterNetworkPolicies: extra(
    objects(EKS_NETWORKING, 'ClusterNetworkPolicy', 'clusternetworkpolicies', eksPolicies.clusterNetworkPolicy, custom),
  ),
  applicationNetworkPolicies: extra(
    objects(
      EKS_NETWORKING,
      'ApplicationNetworkPolicy',
      'applicationnetworkpolicies',
      eksPolicies.applicationNetworkPolicy,
      custom,
    ),
  ),
  adminPolicies: extra(
    objects(`${POLICY_API}/v1alpha1`, 'AdminNetworkPolicy', 'adminnetworkpolicies', adminPolicy, custom),
  ),
  baselineAdminPolicies: extra(
    objects(
      `${POLICY_API}/v1alpha1`,
      'BaselineAdminNetworkPolicy',
      'baselineadminnetworkpolicies',
      adminPolicy,
      custom,
    ),
  ),
  upstreamClusterPolicies: extra(
    objects(`${POLICY_API}/v1alpha2`, 'ClusterNetworkPolicy', 'clusternetworkpolicies', adminPolicy, custom),
  ),
  otherPolicies: extra(
    reply(
      'network policies of other kinds',
      'OtherPolicies',
      eksPolicies.otherPolicy,
      ({ apiVersion, kind, metadata }) =>
        `${apiVersion.split('/')[0]}/${kind}/${metadata.namespace ?? ''}/${metadata.name}`,
      'kubernetes',
    ),
  ),
  calicoIpPools: objects(CALICO, 'IPPool', 'ippools', addons.calicoIpPool, custom),
  felixConfigurations: objects(CALICO, 'FelixConfiguration', 'felixconfigurations', addons.felixConfiguration, custom),
  calicoPolicies: objects(CALICO, 'NetworkPolicy', 'networkpolicies', cniPolicies.calicoPolicy, custom),
  calicoGlobalPolicies: objects(
    CALICO,
    'GlobalNetworkPolicy',
    'globalnetworkpolicies',
    cniPolicies.calicoPolicy,
    custom,
  ),
  calicoTiers: extra(objects(CALICO, 'Tier', 'tiers', cniPolicies.calicoTier, custom)),
  calicoNetworkSets: extra(objects(CALICO, 'NetworkSet', 'networksets', cniPolicies.calicoNetworkSet, custom)),
  calicoGlobalNetworkSets: extra(
    objects(CALICO, 'GlobalNetworkSet', 'globalnetworksets', cniPolicies.calicoNetworkSet, custom),
  ),
  ciliumPolicies: objects(
    'cilium.io/v2',
    'CiliumNetworkPolicy',
    'ciliumnetworkpolicies',
    cniPolicies.ciliumPolicy,
    custom,
  ),
  ciliumClusterPolicies: objects(
    'cilium.io/v2',
    'CiliumClusterwideNetworkPolicy',
    'ciliumclusterwidenetworkpolicies',
    cniPolicies.ciliumPolicy,
    custom,
  ),
  nodePools: objects('karpenter.sh/v1', 'NodePool', 'nodepools', addons.nodePool, custom),
  ec2NodeClasses: objects('karpenter.k8s.aws/v1', 'EC2NodeClass', 'ec2nodeclasses', addons.nodeClass, custom),
  autoNodeClasses: objects('eks.amazonaws.com/v1', 'NodeClass', 'nodeclasses', addons.nodeClass, custom),
  handshakes: reply(
    'the TLS handshake with the API endpoint',
    'Handshakes',
    observations.handshake,
    'seenFrom',
    'kubernetes',
  ),
  webhookHandshakes: reply(
    'TLS handshakes with webhooks',
    'WebhookHandshakes',
    observations.webhookHandshake,
    (item) => `${item.namespace}/${item.service}/${item.address}/${item.port}`,
    'kubernetes',
  ),
  apiProbes: reply('aggregated API discovery', 'ApiProbes', observations.apiProbe, 'apiService', 'kubernetes'),
  metricSamples: reply(
    "the API server's metrics",
    'MetricSamples',
    observations.metricSample,
    (item) => `${item.processStart}/${item.at}`,
    'kubernetes',
  ),
};

export type PartName = keyof typeof PARTS;
export type ItemOf<Name extends PartName> = (typeof PARTS)[Name] extends PartDefinition<infer Item> ? Item : never;

export const PART_NAMES = Object.keys(PARTS) as PartName[];

export function definitionOf<Name extends PartName>(name: Name): PartDefinition<ItemOf<Name>> {
  return PARTS[name] as unknown as PartDefinition<ItemOf<Name>>;
}

/** Made by hand, these take a command for each item, so one that is missing may only have been forgotten. */
export const SAVED_ONE_BY_ONE: ReadonlySet<PartName> = new Set([
  'nodegroups',
  'fargateProfiles',
  'addons',
  'vpcAttributes',
  'launchTemplateVersions',
  'instanceProfiles',
  'nodeAccessEntries',
]);
