/** Where an ARN's resource lives. Without an ARN, nothing is known. */
export function locationOf(arn: string | null | undefined): {
  partition?: string;
  region?: string;
  accountId?: string;
} {
  const [, partition, , region, accountId] = arn?.split(':') ?? [];
  return { partition, region, accountId };
}

export function roleName(arn: string): string {
  return arn.slice(arn.lastIndexOf('/') + 1);
}
