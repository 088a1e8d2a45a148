import { language } from "../shell/preferences.ts";
import { type Format, formatFor } from "./format.ts";
import { chinese, english, type Text } from "./languages.ts";

const texts = { en: english, "zh-CN": chinese };
const formats = { en: formatFor("en", english.justNow), "zh-CN": formatFor("zh-CN", chinese.justNow) };

export function useText(): Text {
  return texts[language.use()];
}

export function useFormat(): Format {
  return formats[language.use()];
}
