import type { Unknown } from '../../../model/findings/types.js';
import { fieldsOf } from '../../../model/snapshot/files/listing.js';
import { indexBy } from '../../../util/collections.js';
import { InputError } from '../../../util/errors.js';
import { STANDARD_INPUT } from '../../../util/text-file.js';
import type { Proposal } from '../proposal.js';
import { destinationsOf, withClaims } from './dependencies.js';
import { asCreated, type Document, documentsIn, impliedNamespace, isInstalled, lacksNamespace } from './documents.js';
import { type ManifestSource, readManifestFiles } from './files.js';
import { startedCertificates } from './minted.js';
import { type Declared, declare } from './objects.js';
import { project } from './project.js';
import { withRunTimeWebhooks } from './run-time-webhooks.js';
import { unseenInstall } from './unknowns.js';
import { webhookRights } from './webhook-rights.js';

export interface ManifestOptions {
  /** For the objects that name none. */
  namespace?: string;
}

const NAMESPACE_NAME = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

/** Objects that have a controller install manifests from elsewhere. */
const INSTALLER =
  /^(helm\.toolkit\.fluxcd\.io\/\w+ HelmRelease|kustomize\.toolkit\.fluxcd\.io\/\w+ Kustomization|argoproj\.io\/\w+ Application(Set)?|helm\.crossplane\.io\/\w+ Release|install\.istio\.io\/\w+ IstioOperator)$/;

function notRendered(document: Document, fallback: string): Unknown[] {
  const { apiVersion, kind } = document;
  if (!INSTALLER.test(`${apiVersion} ${kind}`)) return [];
  const { name, namespace } = fieldsOf(asCreated(document, fallback).metadata);
  const subject = { kind, namespace: String(namespace), name: String(name) };
  const reason = 'what it installs is not in these manifests. Render that and give it too';
  return unseenInstall(subject, 'not-rendered', reason);
}

function nameOf(path: ManifestSource): string {
  if (typeof path !== 'string') return path.name;
  return path === '-' ? STANDARD_INPUT : path;
}

/** A gate that passed on empty input would pass whenever the command before it failed. */
async function readDocuments(path: ManifestSource): Promise<{ documents: Document[]; skipped: string[] }> {
  const files = (await readManifestFiles(path)).map((each) => ({ ...each, found: documentsIn(each) }));
  const documents = files.flatMap(({ found }) => found);
  if (documents.length === 0) {
    throw new InputError(
      `${nameOf(path)}: holds no Kubernetes object. Give rendered manifests, and check that the command that makes them succeeded.`,
    );
  }
  const skipped = files.filter((each) => each.found.length === 0 && each.documents.length > 0);
  return { documents, skipped: skipped.map(({ file }) => file) };
}

/** Reads files, folders and, for `-`, standard input. Of two copies of an object the later counts, as when both are applied. */
export async function readManifests(
  paths: ManifestSource | readonly ManifestSource[],
  options: ManifestOptions = {},
): Promise<Proposal> {
  if (options.namespace !== undefined && !NAMESPACE_NAME.test(options.namespace))
    throw new InputError(`--namespace: ${JSON.stringify(options.namespace)} is not the name of a namespace.`);
  const distinct = [...new Set([paths].flat())];
  const read = await Promise.all(distinct.map(readDocuments));
  const documents = read.flatMap((each) => each.documents).filter(isInstalled);
  const namespace = options.namespace ?? impliedNamespace(documents) ?? 'default';
  const known = withClaims(documents, namespace).flatMap((document) => {
    const declared = declare(document, namespace);
    return declared ? [{ document, declared }] : [];
  });
  const objects = indexBy(
    known.map(({ declared }) => declared),
    ({ address, stored }) => `${stored?.part} ${address}`,
  );
  const isGuessed = options.namespace === undefined && known.some(({ document }) => lacksNamespace(document));
  const notes = [
    ...(isGuessed ? [`Objects that name no namespace are put in ${namespace}. --namespace chooses another.`] : []),
    ...read.flatMap(({ skipped }) => skipped.map((file) => `${file} holds no Kubernetes object, and is left out.`)),
  ];
  const unseen = documents.flatMap((document) => notRendered(document, namespace));
  const rights = webhookRights(documents, namespace);
  return {
    kind: 'manifests',
    sources: distinct.map(nameOf),
    startedCertificates: startedCertificates([...objects.values()], new Date()),
    destinations: [...objects.values()].flatMap(destinationsOf),
    applyTo(snapshot, projectionOptions) {
      const isKept = ({ address }: Declared): boolean => !projectionOptions.without?.has(address);
      const applied = [...objects.values()].filter(isKept);
      const completed = withRunTimeWebhooks(snapshot, applied, rights, projectionOptions);
      const projection = project(snapshot, completed.objects.filter(isKept), projectionOptions);
      return {
        ...projection,
        unknowns: [...projection.unknowns, ...completed.unknowns, ...unseen],
        assumptions: [...projection.assumptions, ...completed.assumptions, ...notes],
      };
    },
  };
}
