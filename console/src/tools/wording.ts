import { inWords, localize, type ToolWording } from "countersign/text";
import { useLanguage } from "../text/reader.ts";

export function useTitle(): (tool: string, wording: ToolWording | undefined) => string {
  const language = useLanguage();
  return (tool, wording) => localize(wording?.title ?? inWords(tool), language);
}
