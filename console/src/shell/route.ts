import { useSyncExternalStore } from "react";

export interface Place {
  /** `#/activity/calls/c1?q=x` is ["activity", "calls", "c1"]. */
  path: string[];
  query: URLSearchParams;
}

const readers = new Set<() => void>();

// React renders between one listener and the next. With one each, a page would see the next page's address as its own.
window.addEventListener("hashchange", () => {
  for (const changed of readers) changed();
});

function subscribe(changed: () => void): () => void {
  readers.add(changed);
  return () => void readers.delete(changed);
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    // A link that was cut short still leads to "not found".
    return segment;
  }
}

export function placeOf(hash: string): Place {
  const [path = "", ...query] = hash.slice(1).split("?");
  return { path: path.split("/").filter(Boolean).map(decode), query: new URLSearchParams(query.join("?")) };
}

export function usePlace(): Place {
  return placeOf(useSyncExternalStore(subscribe, () => location.hash));
}

export function linkTo(...path: string[]): string {
  return `#/${path.map(encodeURIComponent).join("/")}`;
}

/** Keeps a page's filters in its address, so that they can be shared and survive a reload. */
export function setFilter(name: string, value: string): void {
  const [path, ...rest] = (location.hash || "#/").split("?");
  const query = new URLSearchParams(rest.join("?"));
  if (value) query.set(name, value);
  else query.delete(name);
  location.replace(query.size > 0 ? `${path}?${query}` : `${path}`);
}
