import { useSyncExternalStore } from "react";

interface Preference<Value> {
  use(): Value;
  set(value: Value): void;
}

/** A choice that this browser remembers. */
function preference<Value extends string>(
  name: string,
  values: readonly Value[],
  initial: Value,
  apply: (value: Value) => void,
): Preference<Value> {
  const key = `countersign.${name}`;
  const listeners = new Set<() => void>();
  let current = values.find((value) => value === localStorage.getItem(key)) ?? initial;
  apply(current);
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
      localStorage.setItem(key, value);
      apply(value);
      for (const listener of listeners) listener();
    },
  };
}

export const language = preference(
  "language",
  ["en", "zh-CN"],
  navigator.language.startsWith("zh") ? "zh-CN" : "en",
  (value) => document.documentElement.setAttribute("lang", value),
);

export const themes = ["system", "light", "dark"] as const;

export const theme = preference("theme", themes, "system", (value) =>
  document.documentElement.setAttribute("data-theme", value),
);
