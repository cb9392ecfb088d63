// The IAM statements that a plan's resources hold.
import { type PolicyStatement, policyDocument } from '../../../model/snapshot/schemas/iam.js';
import { groupBy } from '../../../util/collections.js';
import { referencesOf } from './configuration.js';
import type { Draft } from './draft.js';
import { Values } from './values.js';

export function statementsOfText(text: unknown): PolicyStatement[] {
  return policyDocument.parse(text)?.Statement ?? [];
}

function fromBlock(block: Values): object {
  const listed = (key: string): string[] | undefined => (block.texts(key).length > 0 ? block.texts(key) : undefined);
  const conditions = Array.from(
    groupBy(block.blocks('condition'), (each) => each.text('test')),
    ([test, some]) => [test, Object.fromEntries(some.map((each) => [each.text('variable'), each.texts('values')]))],
  );
  return {
    Effect: block.text('effect') ?? 'Allow',
    Action: listed('actions'),
    NotAction: listed('not_actions'),
    Resource: block.isUnknown('resources') ? block.texts('resources') : listed('resources'),
    NotResource: listed('not_resources'),
    Condition: Object.fromEntries(conditions),
  };
}

/** A new tag on anything that an `aws_iam_policy_document` names puts off its read, but the plan shows its blocks. */
function deferredStatements({ references: { configuration } }: Draft, { resource }: Values): PolicyStatement[] {
  const [reference = [], other] = referencesOf(configuration.expressionAt(resource, ['policy']));
  const [source, twin] = configuration.contextOf(resource)?.scope.blocks.get(reference.slice(0, 3).join('.')) ?? [];
  if (other || twin || source?.type !== 'aws_iam_policy_document') return [];
  const values = new Values(source, 'after');
  const overrides = 'override_policy_documents';
  if (values.isUnknown(overrides) || values.texts(overrides).length > 0) return [];
  const own = { Statement: values.blocks('statement').map(fromBlock) };
  return [...values.texts('source_policy_documents'), own].flatMap(statementsOfText);
}

/** A text that is not known yet has none. */
export function statementsOf(draft: Draft, values: Values | undefined): PolicyStatement[] {
  if (!values) return [];
  if (values.isUnknown('policy')) return deferredStatements(draft, values);
  return ['policy', 'inline_policy'].flatMap((key) => values.texts(key)).flatMap(statementsOfText);
}
