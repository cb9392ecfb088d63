import { mkdirSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { readManifests } from '../../../lib/analysis/preview/manifests/read.js';
import { readContent } from '../../../lib/model/snapshot/files/content.js';
import { MAX_FILE_BYTES, MAX_YAML_BYTES, parseDocuments } from '../../../lib/model/snapshot/files/documents.js';
import { readSnapshots } from '../../../lib/model/snapshot/read.js';
import { InputError } from '../../../lib/util/errors.js';
import { decodeText, MAX_DEPTH, readText } from '../../../lib/util/text-file.js';
import { healthyCluster } from '../../support/cluster.js';
import { type Files, fileOf, folderOf } from '../../support/scratch.js';

const clean = healthyCluster().cluster.files();
const pods = clean['pods.json'];
const subnets = clean['Subnets.json'];
const podsAsYaml = stringify(pods, { sortMapEntries: true, aliasDuplicateObjects: false });

async function partsOf(files: Files) {
  return (await readSnapshots([folderOf(files)])).snapshots[0].parts;
}

async function refusal(path: string) {
  const error = await readSnapshots([path]).catch((caught) => caught);
  expect(error).toBeInstanceOf(InputError);
  return error.message;
}

function clusterIn(folder: string): Files {
  const files = healthyCluster({ name: folder }).cluster.files();
  return Object.fromEntries(Object.entries(files).map(([name, reply]) => [`${folder}/${name}`, reply]));
}

describe('a listing in pages', () => {
  const page = (resourceVersion, next?) => ({ ...pods, metadata: { resourceVersion, continue: next } });
  const entries = (Cidr, NextToken?) => ({ Entries: [{ Cidr }], NextToken });

  it.each<[string, Files, string]>([
    ['an AWS token', { a: { ...subnets, NextToken: 'x' } }, 'subnets'],
    ['a Kubernetes token', { a: page('7', 'x') }, 'pods'],
    ['a token, beside one object saved alone', { a: page('7', 'x'), b: pods.items[0] }, 'pods'],
    ['a token, beside the last page of another listing', { a: page('7', 'x'), b: page('8') }, 'pods'],
  ])('is partial with %s', async (_, files, part) => {
    expect((await partsOf(files))[part]).toMatchObject({
      status: 'partial',
      reason: expect.stringContaining('/a is not'),
    });
  });

  it('is complete once its last page is there', async () => {
    expect((await partsOf({ a: page('7', 'x'), b: page('7') })).pods.status).toBe('complete');
  });

  it('keeps a whole prefix list and leaves out half of another', async () => {
    const parts = await partsOf({ 'pl-0a.json': entries('10.0.0.0/8'), 'pl-0b.json': entries('10.1.0.0/16', 'x') });
    expect(parts.prefixListEntries).toMatchObject({ status: 'partial', items: [{ PrefixListId: 'pl-0a' }] });
  });

  it("takes the kind of kubectl's empty List from the file's name", async () => {
    const parts = await partsOf({ 'network-policies.json': { apiVersion: 'v1', kind: 'List', items: [] } });
    expect([parts.networkPolicies.status, parts.pods.status]).toEqual(['complete', 'absent']);
  });
});

describe('input that cannot be read', () => {
  const bomb = (wrap) =>
    Array.from(
      { length: 30 },
      (_, n) =>
        `a${n}: &a${n} ${
          n
            ? wrap(
                Array(9)
                  .fill(`*a${n - 1}`)
                  .join(),
              )
            : '{x: 1}'
        }`,
    ).join('\n');
  const changed = { Subnets: [{ ...subnets.Subnets[0], AvailableIpAddressCount: 1 }] };

  it.each<[string, Files[string], RegExp]>([
    ['JSON cut off', JSON.stringify(pods, null, 2).slice(0, 900), /cut off.*Save it again/],
    ['JSON followed by an error', `${JSON.stringify(subnets)}\nAn error occurred`, /cut off or damaged/],
    ['YAML cut off', podsAsYaml.slice(0, podsAsYaml.indexOf('\n', 600)), /cut off.*Save it again/],
    ['damaged YAML', 'Subnets:\n- a: [1\n', /not valid YAML.* at line \d/],
    ['gzip cut off', gzipSync(podsAsYaml).subarray(0, 80), /gzip data is damaged or cut off/],
    ['--output table', '-------------------\n| DescribeSubnets |\n', /table output.*--output json/],
    ['--output text', 'SUBNETS\tFalse\teu-west-1a\n', /text output.*--output json/],
    ["kubectl's table", 'NAMESPACE   NAME   READY\n', /table output.*-o json/],
    ['output pasted with its prompt', '$ aws ec2 describe-subnets\n{}', /prompt comes before the JSON/],
    ['a misspelt kind', { ...pods.items[0], kind: 'pod' }, /no kind pod. Write it as Pod/],
    ['an item with no kind', { ...pods, items: [{ metadata: { name: 'a' } }] }, /item of the List has no kind/],
    ['an AWS error', '\nAn error occurred (UnauthorizedOperation) when calling', /saved error.*Unauthorized.*Fix it/],
    ['an expired sign-in', 'Error when retrieving token from sso: Token has expired', /saved error.*expired/],
    ['a kubectl error', 'E1201 12:00:00.1 7 memcache.go:265] could not get', /saved error/],
    ['a Status', { apiVersion: 'v1', kind: 'Status', message: 'pods is forbidden' }, /saved error.*forbidden/],
    ['UTF-16 with no mark', Buffer.from(podsAsYaml, 'utf16le'), /no byte order mark. Save it as UTF-8/],
    ['an empty file', '', /empty.*Save it again or remove it/],
    ['a bad field', { Subnets: [{ SubnetId: 7 }] }, /item 1 of subnets has a bad SubnetId/],
    ['a copy that disagrees', changed, /differs from its copy in .*Subnets.json/],
    ['entries of no named prefix list', { Entries: [] }, /Put the id in the file's name/],
    ['a later format', { kind: 'EksAuditorSnapshot', formatVersion: 2 }, /format 2 is newer.*Upgrade/],
    ['deep JSON', '['.repeat(1_000_000), /deeper than the limit of 200/],
    ['deep YAML', `a: ${'['.repeat(1_000_000)}`, /deeper than the limit of 200/],
    ['YAML that contains itself', 'Subnets: &a [*a]', /deeper than the limit of 200/],
    ['aliases that multiply', bomb((alias) => `[${alias}]`), /limit of 16 MiB.*aliases expand/],
    [
      'merges that multiply',
      `a: &a {${Array.from({ length: 2000 }, (_, key) => `k${key}: 1`)}}\nb: [${'{<<: *a},'.repeat(2000)}]`,
      /limit of 16 MiB.*aliases expand/,
    ],
    ['an alias with no anchor', 'Subnets: *a', /unidentified alias at line 1/],
    ['a key given twice', 'Subnets: []\nSubnets: []', /duplicated mapping key at line 2/],
    [
      'a dump cut off in a log',
      `${JSON.stringify(pods)}\n==== START logs for container a of pod b/c ====\n`,
      /cut off/,
    ],
    ['YAML past its size limit', `a: ${'x'.repeat(MAX_YAML_BYTES)}`, /limit of 32 MiB.*--output json/],
  ])('names the file, the cause and the cure for %s', async (_, content, cause) => {
    const message = await refusal(folderOf({ ...clean, 'z-pods.json': content }));
    expect(message).toMatch(/z-pods\.json: /);
    expect(message).toMatch(cause);
  });

  it.each([
    ['z.json', JSON.stringify(pods).slice(0, 900)],
    ['out.txt', JSON.stringify(subnets).slice(0, 90)],
    ['z.yaml', podsAsYaml.slice(0, podsAsYaml.indexOf('\n', 600))],
    ['describe-route-tables.json', ''],
    ['pods/shop.json', ''],
  ])('stops at %s, whose name or start shows that it holds a part', async (name, content) => {
    expect(await refusal(folderOf({ ...clean, [name]: content }))).toContain(name);
  });

  it('refuses a pipe with no end at its limit', () => {
    expect(() => readText('/dev/zero', 2 ** 20, '')).toThrow('limit of 1 MiB');
  });

  it('refuses an empty folder and a missing one', async () => {
    expect(await refusal(folderOf())).toMatch(/holds no output/);
    expect(await refusal(join(folderOf(), 'typo'))).toMatch(/typo: no such file or folder/);
  });

  it('refuses a file past the size limit, stored or unzipped', async () => {
    const file = fileOf('pods.json', '');
    truncateSync(file, MAX_FILE_BYTES + 1);
    expect(await refusal(file)).toMatch(/limit of 480 MiB. Save it as plain JSON.*or in smaller files/);
    expect(() => decodeText('a.gz', gzipSync(Buffer.alloc(2 ** 21)), 2 ** 20)).toThrow(/limit of 1 MiB.*unzipped/);
  });

  it.each(['', 'a: '])('reads up to the nesting limit and no further (prefix "%s")', (prefix) => {
    const nested = (depth) =>
      prefix + '['.repeat(depth - Math.sign(prefix.length)) + ']'.repeat(depth - Math.sign(prefix.length));
    expect(parseDocuments('a.yaml', nested(MAX_DEPTH))).toHaveLength(1);
    expect(() => parseDocuments('a.yaml', nested(MAX_DEPTH + 1))).toThrow(/deeper/);
  });

  it.each(['{"token": hunter2}', 'token: "hunter2\n\tx: ['])('never quotes the text near a fault', async (content) => {
    expect(await refusal(fileOf('a.yaml', content))).not.toContain('hunter2');
  });
});

it('takes one path in place of a list', async () => {
  await expect(readSnapshots('absent')).rejects.toThrow('absent: no such file');
  await expect(readManifests('absent')).rejects.toThrow('absent: no such file');
});

it.each(['LIST', 'List.', ' List ', 'Ｌｉｓｔ', 'ciliumnetworkpolicylist'])(
  'does not pass over the items of a list whose kind is "%s"',
  (kind) => {
    const items = [{ apiVersion: 'cilium.io/v2', kind: 'CiliumNetworkPolicy', metadata: { name: 'deny' } }];
    expect(() => readContent('all.json', JSON.stringify({ apiVersion: 'v1', items, kind }))).toThrow(
      /^all.json: there is no kind .* ends in List/,
    );
  },
);

describe('the parser', () => {
  it('splits any appended JSON objects where they end', () => {
    const objects = fc.array(fc.dictionary(fc.string(), fc.jsonValue()), { minLength: 1 });
    const splitsBack = (values) => {
      const texts = values.map((value) => JSON.stringify(value));
      expect(parseDocuments('a', texts.join(''))).toEqual(texts.map((text) => JSON.parse(text)));
    };
    fc.assert(fc.property(objects, splitsBack), { seed: 1 });
  });

  it('reads or refuses a file with any piece replaced, and never crashes', () => {
    const texts = fc.constantFrom(JSON.stringify(pods), podsAsYaml, JSON.stringify(subnets));
    const survives = (text, at, length, piece) => {
      try {
        readContent('a.json', text.slice(0, at % text.length) + piece + text.slice((at % text.length) + length));
      } catch (error) {
        expect(error).toBeInstanceOf(InputError);
      }
    };
    fc.assert(fc.property(texts, fc.nat(), fc.nat(30), fc.string(), survives), { seed: 1, numRuns: 150 });
  });
});

describe('several clusters', () => {
  const names = async (paths) => (await readSnapshots(paths)).snapshots.map(({ name }) => name);

  it('are one to a folder, at any depth', async () => {
    const nested = Object.entries({ ...clusterIn('b'), ...clusterIn('c') }).map(([name, reply]) => [
      `eu/${name}`,
      reply,
    ]);
    expect(await names([folderOf({ ...clusterIn('a'), ...Object.fromEntries(nested) })])).toEqual(['a', 'b', 'c']);
  });

  it('are refused in one folder', async () => {
    const other = clusterIn('b')['b/cluster-0.json'];
    expect(await refusal(folderOf({ ...clean, other }))).toMatch(/more than one cluster.*folder of its own/);
  });

  it.each([[['a']], [['a', 'b']]])('count an empty folder beside %j as one that was not read', async (full) => {
    const fleet = folderOf(Object.assign({}, ...full.map(clusterIn)));
    mkdirSync(join(fleet, 'c'));
    const { snapshots } = await readSnapshots([fleet]);
    expect(snapshots.map(({ name }) => name)).toEqual([...full, 'c']);
    expect(snapshots.at(-1).parts.pods).toMatchObject({
      status: 'failed',
      reason: expect.stringMatching(/c is empty/),
    });
  });

  it("do not come from an empty folder among one cluster's files", async () => {
    const folder = folderOf(clean);
    mkdirSync(join(folder, 'logs'));
    expect(await names([folder])).toHaveLength(1);
  });

  it('do not come from a path given twice, a link that loops, or loose files', async () => {
    const folder = folderOf(clean);
    symlinkSync(folder, join(folder, 'again'));
    expect(await names([folder, `${folder}/`])).toHaveLength(1);
    expect(await names(Object.keys(clean).map((name) => join(folder, name)))).toHaveLength(1);
  });
});
