import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { issue, makeCa } from '../../../support/certificates.js';
import { answerWith, freePort, jsonReply, listen, send } from '../http.js';
import { type Servers, startDaemon } from '../processes.js';
import { addHostName, scratchDirectory } from '../sandbox.js';
import { tool } from '../tools.js';
import { KubeClient } from './client.js';
import { kubeconfig } from './kubeconfig.js';

export const SERVICE_CIDR = '172.20.0.0/16';

export interface User {
  username: string;
  groups: string[];
}

export interface ApiServerOptions {
  hostName: string;
  /** Names the user of a token that is not a static one, or throws the reason for refusing it. */
  authenticate(token: string): User;
  flags?: string[];
}

export interface ApiServer {
  url: string;
  caPem: string;
  etcdUrl: string;
  logFile: string;
  admin: KubeClient;
  /** The path of a kubeconfig for the administrator. */
  adminKubeconfig: string;
  auditor: KubeClient;
  /** A static token of a user in the group `eks-auditor`, for a kubeconfig. */
  auditorToken: string;
}

async function startEtcd(servers: Servers, directory: string): Promise<string> {
  const clientUrl = `http://127.0.0.1:${await freePort()}`;
  const peerUrl = `http://127.0.0.1:${await freePort()}`;
  const flags = [
    `--data-dir=${join(directory, 'etcd')}`,
    `--listen-client-urls=${clientUrl}`,
    `--advertise-client-urls=${clientUrl}`,
    `--listen-peer-urls=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    `--initial-cluster=default=${peerUrl}`,
  ];
  const isReady = async () => (await send(clientUrl, { path: '/health' })).status === 200;
  await servers.add(startDaemon(tool('etcd'), flags, { logFile: join(directory, 'etcd.log'), isReady }));
  return clientUrl;
}

async function startTokenWebhook(servers: Servers, authenticate: (token: string) => User): Promise<string> {
  const review = answerWith(({ body }) => {
    const { apiVersion, kind, spec } = JSON.parse(body.toString());
    try {
      return jsonReply(200, { apiVersion, kind, status: { authenticated: true, user: authenticate(spec.token) } });
    } catch (refusal) {
      return jsonReply(200, { apiVersion, kind, status: { authenticated: false, error: String(refusal) } });
    }
  });
  return `http://127.0.0.1:${(await servers.add(listen(createServer(review)))).port}`;
}

/** A real kube-apiserver with RBAC. There is no kubelet and no controller: tests write what those would. */
export async function startApiServer(servers: Servers, options: ApiServerOptions): Promise<ApiServer> {
  const directory = scratchDirectory('kube');
  const file = (name: string, content: string | Buffer) => {
    writeFileSync(join(directory, name), content);
    return join(directory, name);
  };
  const ca = await makeCa({ name: 'kubernetes' });
  const serving = await issue(ca, { dnsNames: [options.hostName], ips: ['127.0.0.1'] });
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const signingKeyFile = file('service-accounts.key', privateKey.export({ type: 'sec1', format: 'pem' }));
  const [adminToken, auditorToken] = [randomUUID(), randomUUID()];
  const tokens = `${adminToken},admin,admin,system:masters\n${auditorToken},auditor,auditor,eks-auditor\n`;
  const etcdUrl = await startEtcd(servers, directory);
  const webhookUrl = await startTokenWebhook(servers, options.authenticate);
  const port = await freePort();
  const flags = [
    `--etcd-servers=${etcdUrl}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    `--secure-port=${port}`,
    '--endpoint-reconciler-type=none',
    `--tls-cert-file=${file('serving.crt', serving.pem)}`,
    `--tls-private-key-file=${file('serving.key', serving.keyPem)}`,
    `--token-auth-file=${file('tokens.csv', tokens)}`,
    `--authentication-token-webhook-config-file=${file('token-webhook.yaml', kubeconfig({ server: webhookUrl }))}`,
    '--authentication-token-webhook-version=v1',
    '--authorization-mode=RBAC',
    `--service-account-key-file=${signingKeyFile}`,
    `--service-account-signing-key-file=${signingKeyFile}`,
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-cluster-ip-range=${SERVICE_CIDR}`,
    '--enable-aggregator-routing=true',
    // Both wait for controllers that do not run here.
    '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition',
    ...(options.flags ?? []),
  ];
  addHostName(options.hostName);
  const url = `https://${options.hostName}:${port}`;
  const admin = new KubeClient(url, ca.pem, adminToken);
  const isReady = async () => (await admin.request('GET', '/readyz')).status === 200;
  const logFile = join(directory, 'apiserver.log');
  await servers.add(startDaemon(tool('kube-apiserver'), flags, { logFile, isReady }));
  const adminKubeconfig = file('admin.yaml', kubeconfig({ server: url, caPem: ca.pem, token: adminToken }));
  const auditor = new KubeClient(url, ca.pem, auditorToken);
  return { url, caPem: ca.pem, etcdUrl, logFile, admin, adminKubeconfig, auditor, auditorToken };
}
