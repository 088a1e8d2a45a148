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
let wanted = false;
let refreshing: Promise<void> | undefined;

function isAddingPage({ state }: Query): boolean {
  return state.fetchStatus === "fetching" && state.fetchMeta?.fetchMore !== undefined;
}

function isLive({ meta, state }: Query): boolean {
  const live = meta?.live;
  return typeof live === "function" ? state.data === undefined || live(state.data) : live !== false;
}

/** Reads everything on the page again. However often it is asked, one round runs at a time. */
export function refresh(): Promise<void> {
  wanted = true;
  refreshing ??= (async () => {
    while (wanted) {
      // A first read or a "Show more" that is on its way is not restarted, and may predate the change: go round again.
      wanted = queryClient.isFetching({ predicate: (query) => !query.state.data || isAddingPage(query) }) > 0;
      const startedAt = performance.now();
      await queryClient.invalidateQueries({ predicate: (query) => isLive(query) && !isAddingPage(query) });
      // A "Show more" that began meanwhile took the place of that list's reading.
      wanted ||= queryClient.isFetching({ predicate: isAddingPage }) > 0;
      // The slower the server answers, the longer it is left alone.
      const gapMs = Math.min(longestGapMs, Math.max(shortestGapMs, 2 * (performance.now() - startedAt)));
      await new Promise((resolve) => setTimeout(resolve, gapMs));
    }
    refreshing = undefined;
  })();
  return refreshing;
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
