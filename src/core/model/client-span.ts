/** The work that was asked for under one client name. Where the name has changed hands, the times say whose it is. */
export interface ClientSpan {
  client: string;
  since?: number;
  until?: number;
}

export function isWithin({ since, until }: ClientSpan, askedAt: number): boolean {
  return askedAt >= (since ?? askedAt) && askedAt <= (until ?? askedAt);
}
