import { useSyncExternalStore } from "react";

export interface SharedState<Value> {
  use(): Value;
  set(value: Value): void;
}

/** A value that lives outside any component, and so outlasts the one that set it. */
export function sharedState<Value>(initial: Value): SharedState<Value> {
  const listeners = new Set<() => void>();
  let current = initial;
  function subscribe(listener: () => void): () => void {
    listeners.add(listener);
    return () => listeners.delete(listener);
  }
  function useValue(): Value {
    return useSyncExternalStore(subscribe, () => current);
  }
  return {
    use: useValue,
    set(value) {
      current = value;
      for (const listener of listeners) listener();
    },
  };
}
