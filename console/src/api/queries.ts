import {
  type InfiniteData,
  MutationCache,
  type Query,
  QueryCache,
  QueryClient,
  type UseInfiniteQueryResult,
  type UseQueryResult,
  useInfiniteQuery,
  useQuery,
} from "@tanstack/react-query";
import { ApiError, api, type Part, type Request, type Route } from "./client.ts";
import type { Session } from "./wire.ts";

export const sessionKey = ["GET api/session"];

export function rereadSession(): Promise<void> {
  return queryClient.invalidateQueries({ queryKey: sessionKey });
}

export const queryClient: QueryClient = new QueryClient({
  // "always": the server is often on this machine, so the browser's idea of being offline says nothing about it.
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
  queryCache: new QueryCache({
    onError(error, query) {
      const signedOut = error instanceof ApiError && error.code === "UNAUTHENTICATED";
      if (signedOut && query.queryKey[0] !== sessionKey[0]) void rereadSession();
    },
  }),
  // A refused change may mean that the page is out of date or that the sign-in has ended.
  mutationCache: new MutationCache({ onSettled: () => void refresh(), onError: () => void rereadSession() }),
});

const shortestGapMs = 300;
const longestGapMs = 5000;
/** What was on the page when something changed, and has not begun to be read since. */
const outdated = new Set<Query>();
let isRefreshing = false;

function isLive({ meta, state }: Query): boolean {
  const live = meta?.live;
  return typeof live === "function" ? state.data === undefined || live(state.data) : live !== false;
}

function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Reads everything on the page again. However often it is asked, one round runs at a time. */
export async function refresh(): Promise<void> {
  for (const query of queryClient.getQueryCache().findAll({ predicate: isLive })) outdated.add(query);
  if (isRefreshing) return;
  isRefreshing = true;
  while (outdated.size > 0) {
    // A reading that is on its way, such as a "Show more", is not restarted. It may predate the change, so it waits a round.
    const due = new Set([...outdated].filter((query) => query.state.fetchStatus === "idle" || !query.isActive()));
    for (const query of due) outdated.delete(query);
    const startedAt = performance.now();
    const read = queryClient.invalidateQueries({ predicate: (query) => due.has(query) });
    // One slow answer must not keep the rest of the page out of date.
    await Promise.race([read, pause(longestGapMs)]);
    // The slower the server answers, the longer it is left alone.
    await pause(Math.min(longestGapMs, Math.max(shortestGapMs, 2 * (performance.now() - startedAt))));
    // A "Show more" that began meanwhile may have taken the place of its list's reading.
    for (const query of due) if (query.isActive() && query.state.fetchMeta?.fetchMore) outdated.add(query);
  }
  isRefreshing = false;
}

export function useSessionQuery(): UseQueryResult<Session> {
  return useQuery({
    queryKey: sessionKey,
    queryFn: () => api("GET api/session"),
    meta: { live: false },
    staleTime: 1000,
    // Someone who is signed out may sign in in another tab.
    refetchInterval: ({ state }) => (state.error || !state.data?.user ? 3000 : false),
  });
}

/** Every other key holds the reader's id, so that nothing read for one person is shown to the next. */
function readerId(): string | undefined {
  return queryClient.getQueryData<Session>(sessionKey)?.user?.id;
}

interface Reading<Reply> {
  enabled?: boolean;
  /** For answers that no live event tells of, or that are too costly to read at each. */
  everyMs?: number;
  /** Whether a live event has it read again. Default: unless it has `everyMs`. */
  live?: boolean | ((reply: Reply) => boolean);
}

export function useApi<Name extends Route>(
  route: Name,
  request: Request<Name> = {},
  { enabled = true, everyMs, live = everyMs === undefined }: Reading<Part<Name, "reply">> = {},
): UseQueryResult<Part<Name, "reply">> {
  return useQuery({
    queryKey: [route, readerId(), request],
    queryFn: ({ signal }) => api(route, { ...request, signal }),
    enabled,
    refetchInterval: everyMs,
    meta: { live },
  });
}

export type Pages<Reply> = UseInfiniteQueryResult<InfiniteData<Reply>>;

export function usePages<Name extends Route>(
  route: Name,
  query: Part<Name, "query">,
  { enabled = true } = {},
): Pages<Part<Name, "reply">> {
  return useInfiniteQuery({
    queryKey: [route, readerId(), "pages", query],
    queryFn: ({ pageParam, signal }) =>
      api(route, { query: { ...(query as object), cursor: pageParam } as Part<Name, "query">, signal }),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => (page as { nextCursor?: string }).nextCursor,
    enabled,
  });
}

export function itemsOf<Item>(data: InfiniteData<{ items: Item[] }> | undefined): Item[] {
  return data?.pages.flatMap((page) => page.items) ?? [];
}
