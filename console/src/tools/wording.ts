import { inWords, localize, type ToolWording } from "countersign/text";
import { useApi } from "../api/queries.ts";
import { useLanguage } from "../text/reader.ts";

export function useTitle(): (tool: string, wording: ToolWording | undefined) => string {
  const language = useLanguage();
  return (tool, wording) => localize(wording?.title ?? inWords(tool), language);
}

/** A tool's title and labels, for lists that have only its name. */
export function useWordingOf(): (tool: string) => { title: string; wording?: ToolWording } {
  const tools = useApi("GET api/catalogue", {}, { everyMs: 60_000 }).data?.tools;
  const titleOf = useTitle();
  return (tool) => {
    const wording = tools?.find(({ name }) => name === tool)?.wording;
    return { title: titleOf(tool, wording), wording };
  };
}
