import { type SharedState, sharedState } from "../parts/shared-state.ts";

/** A choice that this browser remembers. */
function preference<Value extends string>(
  name: string,
  values: readonly Value[],
  initial: Value,
  apply: (value: Value) => void,
): SharedState<Value> {
  const key = `countersign.${name}`;
  const first = values.find((value) => value === localStorage.getItem(key)) ?? initial;
  const state = sharedState(first);
  apply(first);
  return {
    use: state.use,
    set(value) {
      localStorage.setItem(key, value);
      apply(value);
      state.set(value);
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
