import { join } from 'node:path';
import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import { freePort, send } from '../http.js';
import { type Servers, startDaemon } from '../processes.js';
import { scratchDirectory } from '../sandbox.js';
import { tool } from '../tools.js';
import { amendCloudTrail } from './cloudtrail.js';
import { amendEc2 } from './ec2.js';
import { amendEks, type ClusterExtras } from './eks.js';
import { ADMINISTRATOR, Gateway, MANAGEMENT_ACCOUNT } from './gateway.js';
import { amendLogs } from './logs.js';
import { amendResolver } from './resolver.js';
import { amendSts } from './sts.js';

export const HOME_REGION = 'us-east-1';

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

/** Spreads into any SDK client's constructor. */
export interface ClientConfig {
  endpoint: string;
  region: string;
  credentials: Credentials;
}

/** moto behind the gateway. */
export class AwsLab {
  readonly deniedRoles: Set<string>;
  readonly clusters: Map<string, ClusterExtras>;
  /** The management account's administrator, in the home region. */
  readonly home: ClientConfig;

  private constructor(
    readonly gateway: Gateway,
    readonly url: string,
    private readonly motoUrl: string,
    readonly servers: Servers,
  ) {
    this.deniedRoles = amendSts(gateway);
    this.clusters = amendEks(gateway);
    amendEc2(gateway);
    amendLogs(gateway);
    amendResolver(gateway);
    amendCloudTrail(gateway);
    this.home = { endpoint: url, region: HOME_REGION, credentials: ADMINISTRATOR };
  }

  static async start(servers: Servers): Promise<AwsLab> {
    const logFile = join(scratchDirectory('moto'), 'moto.log');
    const motoPort = await freePort();
    const motoUrl = `http://127.0.0.1:${motoPort}`;
    const gateway = new Gateway(motoUrl);
    const { port } = await servers.add(gateway.listen());
    await servers.add(
      startDaemon(
        tool('python'),
        [join(import.meta.dirname, 'moto-server.py'), '-H', '127.0.0.1', '-p', String(motoPort)],
        {
          logFile,
          // MOTO_PORT is where a state machine's tasks are sent.
          env: { MOTO_PORT: String(port), MOTO_EC2_LOAD_DEFAULT_AMIS: 'false', AWS_ENDPOINT_URL: undefined },
          isReady: async () => (await send(motoUrl, { path: '/moto-api/config' })).status < 300,
        },
      ),
    );
    return new AwsLab(gateway, `http://127.0.0.1:${port}`, motoUrl, servers);
  }

  async assume(roleArn: string): Promise<Credentials> {
    const command = new AssumeRoleCommand({ RoleArn: roleArn, RoleSessionName: 'lab' });
    const {
      AccessKeyId = '',
      SecretAccessKey = '',
      SessionToken,
    } = (await new STSClient(this.home).send(command)).Credentials ?? {};
    return { accessKeyId: AccessKeyId, secretAccessKey: SecretAccessKey, sessionToken: SessionToken };
  }

  async administrator(accountId: string, region: string): Promise<ClientConfig> {
    if (accountId === MANAGEMENT_ACCOUNT) return { ...this.home, region };
    const credentials = await this.assume(`arn:aws:iam::${accountId}:role/OrganizationAccountAccessRole`);
    return { ...this.home, region, credentials };
  }

  /** The environment that points a child process at the lab. */
  env(credentials: Credentials = ADMINISTRATOR): NodeJS.ProcessEnv {
    return {
      AWS_ENDPOINT_URL: this.url,
      AWS_REGION: HOME_REGION,
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      AWS_SESSION_TOKEN: credentials.sessionToken,
    };
  }

  /** While this is on, moto hides the state machines that CloudFormation made. */
  async executeStateMachines(): Promise<void> {
    const body = Buffer.from(JSON.stringify({ stepfunctions: { execute_state_machine: true } }));
    const headers = { 'content-type': 'application/json' };
    await send(this.motoUrl, { method: 'POST', path: '/moto-api/config', headers, body });
  }
}
