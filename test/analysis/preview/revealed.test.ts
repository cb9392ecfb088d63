import { describe, expect, it } from 'vitest';
import { requireAnswers } from '../../../lib/analysis/preview/require-answers.js';
import { exitCodeOf } from '../../../lib/cli/exit-codes.js';
import { healthyCluster } from '../../support/cluster.js';
import { chart, preview, workload } from '../../support/manifests.js';
import { previewReport } from './changes.js';

const exitOf = (report) => exitCodeOf(previewReport(requireAnswers(report, [])), 'medium');
const statusOf = ({ findings }, rule) => findings.find((each) => each.rule === rule)?.change.status;

function makeUnready({ pods, slice }) {
  for (const pod of pods) pod.status.conditions = [{ type: 'Ready', status: 'False' }];
  for (const endpoint of slice.endpoints) endpoint.conditions = { ready: false };
}

describe('a rollout of CoreDNS while none is ready', () => {
  const rollout = workload('kube-system/coredns', {
    image: 'dns:2',
    labels: { 'k8s-app': 'kube-dns' },
    dnsPolicy: 'Default',
  });

  it.each([
    ['nothing blocks it', {}, undefined],
    ['UDP was blocked all along', { amongNodes: ['tcp 53', 'tcp 1025-65535'] }, 'existing'],
  ])('passes when %s', async (_, options, status) => {
    const { cluster, dns } = healthyCluster(options);
    makeUnready(dns);
    const { report, cured, unjudged } = await preview(cluster, [rollout]);
    expect([exitOf(report), statusOf(report, 'dns-port-blocked')]).toEqual([0, status]);
    expect([cured, unjudged]).toEqual([[], ['dns-backend-missing']]);
  });
});

describe('a rollout of a webhook while none is ready', () => {
  const BLOCKED = 'webhook-port-blocked';
  /** The webhook runs on `general`. `other` has a security group of its own. */
  function down(openOn: 'general' | 'other') {
    const { cluster, nodes, group } = healthyCluster({ ownGroup: true });
    const other = cluster.nodeSecurityGroup('other');
    cluster.allowIn(group, other, 'all');
    cluster.allowIn(other, group, 'all');
    cluster.nodeGroup('other', { groups: [other], labels: { pool: 'other' } });
    cluster.allowIn(openOn === 'general' ? group : other, cluster.controlPlaneGroup, 'tcp 9443');
    makeUnready(cluster.webhook('team/hook', nodes, { nodeSelector: { pool: 'general' } }));
    return cluster;
  }

  it.each([
    ['stays behind a block', 'other', { nodeSelector: { pool: 'general' } }, 'existing', 0],
    ['leaves a block', 'other', { nodeSelector: { pool: 'other' } }, undefined, 0],
    ['moves behind a block', 'general', { nodeSelector: { pool: 'other' } }, 'new', 1],
    ['moves to a closed port', 'general', { nodeSelector: { pool: 'general' }, port: 8443 }, 'new', 1],
  ])('that %s', async (_, openOn, changed, status, exit) => {
    const { report, cured } = await preview(down(openOn), chart({ image: 'hook:2', ...changed }));
    expect([statusOf(report, BLOCKED), exitOf(report), cured]).toEqual([status, exit, []]);
  });
});
