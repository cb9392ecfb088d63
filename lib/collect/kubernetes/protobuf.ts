import protobuf from 'protobufjs';
import { ReadError } from '../failures.js';

export const PROTOBUF = 'application/vnd.kubernetes.protobuf';

const MAGIC = Buffer.from('k8s\0');

// The fields of a pod's allow-list, by their numbers in k8s.io/api's core/v1/generated.proto, which never change.
// One test fails when the two differ, and one in the lab compares the result with a real API server's JSON.
// As in JSON, an empty value is left out unless it is EXPLICIT, the fields of `inline` are its parent's, and a byte that
// is not UTF-8 is replaced.
export const { root: MESSAGES } = protobuf.parse(`edition = "2023";
option features.field_presence = IMPLICIT;
option features.utf8_validation = NONE;
message Envelope { bytes raw = 2; }
message Status { string message = 3; }
message Time { int64 seconds = 1; }
message PodList { ListMeta metadata = 1; repeated bytes items = 2; }
message ListMeta { string continue = 3; }
message Pod { ObjectMeta metadata = 1; PodSpec spec = 2; PodStatus status = 3; }
message ObjectMeta {
  string name = 1; string namespace = 3; Time creationTimestamp = 8; Time deletionTimestamp = 9;
  map<string, string> labels = 11; map<string, string> annotations = 12; repeated Owner ownerReferences = 13;
}
message Owner { string kind = 1; string name = 3; bool controller = 6 [features.field_presence = EXPLICIT]; }
message PodSpec {
  repeated Volume volumes = 1; repeated Container containers = 2; string dnsPolicy = 6;
  map<string, string> nodeSelector = 7; string serviceAccountName = 8; string nodeName = 10; bool hostNetwork = 11;
  Affinity affinity = 18; bool automountServiceAccountToken = 21 [features.field_presence = EXPLICIT];
  repeated Toleration tolerations = 22;
}
message Container {
  string name = 1; string image = 2; repeated string args = 4; repeated Port ports = 6;
  repeated EnvVar env = 7; repeated EnvFrom envFrom = 19;
}
message Port { string name = 1; int32 hostPort = 2; int32 containerPort = 3; string protocol = 4; }
message EnvVar { string name = 1; string value = 2; EnvVarSource valueFrom = 3; }
message EnvVarSource { KeyRef configMapKeyRef = 3; KeyRef secretKeyRef = 4; }
message EnvFrom { string prefix = 1; SourceRef configMapRef = 2; SourceRef secretRef = 3; }
message LocalRef { string name = 1; }
message KeyRef { LocalRef inline = 1; string key = 2; bool optional = 3 [features.field_presence = EXPLICIT]; }
message SourceRef { LocalRef inline = 1; bool optional = 2 [features.field_presence = EXPLICIT]; }
message Volume { VolumeSource inline = 2; }
message VolumeSource { SecretVolume secret = 6; Claim persistentVolumeClaim = 10; ProjectedVolume projected = 26; }
message Claim { string claimName = 1; }
message SecretVolume { string secretName = 1; }
message ProjectedVolume { repeated Projection sources = 1; }
message Projection { SecretProjection secret = 1; TokenProjection serviceAccountToken = 4; }
message SecretProjection { LocalRef inline = 1; bool optional = 4 [features.field_presence = EXPLICIT]; }
message TokenProjection {}
message Affinity { NodeAffinity nodeAffinity = 1; }
message NodeAffinity { NodeSelector requiredDuringSchedulingIgnoredDuringExecution = 1; }
message NodeSelector { repeated NodeTerm nodeSelectorTerms = 1; }
message NodeTerm { repeated Requirement matchExpressions = 1; repeated Requirement matchFields = 2; }
message Requirement { string key = 1; string operator = 2; repeated string values = 3; }
message Toleration { string key = 1; string operator = 2; string value = 3; string effect = 4; }
message PodStatus {
  string phase = 1; repeated Condition conditions = 2; string podIP = 6; repeated PodIP podIPs = 12;
  repeated ContainerStatus containerStatuses = 8; repeated ContainerStatus initContainerStatuses = 10;
}
message ContainerStatus { ContainerState state = 2; string image = 6; }
message ContainerState { Waiting waiting = 1; }
message Waiting { string reason = 1; string message = 2; }
message Condition { string type = 1; string status = 2; }
message PodIP { string ip = 1; }`);

type Fields = Record<string, unknown>;

function convert(name: string, toJson: (fields: Fields) => unknown): void {
  protobuf.wrappers[`.${name}`] = {
    // Required, though nothing is encoded.
    fromObject: (fields: Fields): protobuf.Message => new protobuf.Message(fields),
    toObject(message: protobuf.Message, options?: protobuf.IConversionOptions): Fields {
      return toJson(this.toObject(message, options)) as Fields;
    },
  };
}

convert('Time', ({ seconds }) => seconds && new Date(Number(seconds) * 1000).toJSON()?.replace('.000', ''));
for (const type of MESSAGES.nestedArray as protobuf.Type[])
  if (type.fields.inline) convert(type.name, ({ inline, ...own }) => ({ ...(inline as Fields), ...own }));

export function isProtobuf(body: Buffer): boolean {
  return body.subarray(0, MAGIC.length).equals(MAGIC);
}

const AS_JSON: protobuf.IConversionOptions = { longs: Number };

/** Undefined for bytes that are cut off or damaged. */
function decode(type: protobuf.Type, bytes: Buffer): Fields | undefined {
  try {
    return type.toObject(type.decode(bytes), AS_JSON);
  } catch {
    return undefined;
  }
}

export function decodeReply(body: Buffer, message: 'PodList' | 'Status'): Fields {
  const raw = decode(MESSAGES.lookupType('Envelope'), body.subarray(MAGIC.length))?.raw;
  const reply = raw && decode(MESSAGES.lookupType(message), raw as Buffer);
  if (!reply) throw new ReadError('BadReply', 'the reply is cut off or is not protobuf');
  return reply as Fields;
}

/** Gives what the same pods as JSON would parse to. One at a time, so that each is garbage before the next is made. */
export function* decodePods(items: Buffer[]): Generator<Fields | undefined> {
  const type = MESSAGES.lookupType('Pod');
  for (const bytes of items) yield decode(type, bytes);
}
