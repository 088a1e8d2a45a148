// Recall of tool search with and without `discovery.embed`, on a real multilingual model, through the public API.
// `--every 5` takes every fifth English query. Exits 1 if a target is missed.
import { parseArgs } from "node:util";
import { embeddingModel } from "../../test/support/llama/models.ts";
import { translations } from "./chinese.ts";
import { bfcl, type RetrievalSet, toole } from "./data.ts";
import { openEmbedder } from "./embedder.ts";
import { percent, recall, start } from "./measure.ts";

const recallTargets: Record<string, number> = { bfcl: 0.92, toole: 0.75 };
const every = Number(parseArgs({ options: { every: { type: "string", default: "1" } } }).values.every);

function inChinese({ name, queries }: RetrievalSet): RetrievalSet["queries"] {
  return queries.flatMap(({ expected }, position) => {
    const text = translations[name]?.[position];
    return text ? { text, expected } : [];
  });
}

const { embed, close } = await openEmbedder();
const table: Record<string, object> = {};
for (const set of [bfcl(), toole()]) {
  const [byWords, fused] = [await start(set.tools), await start(set.tools, { embed })];
  // A search whose embedding fails goes on by words, which would be measured as the fusion.
  fused.on("error", (error) => {
    console.error(error);
    process.exit(1);
  });
  const languages = { English: set.queries.filter((_, position) => position % every === 0), Chinese: inChinese(set) };
  for (const [language, queries] of Object.entries(languages)) {
    const [, plain = 0] = await recall(byWords, { ...set, queries });
    const [first = 0, five = 0, ten = 0] = await recall(fused, { ...set, queries });
    if (language === "English" && five < (recallTargets[set.name] ?? 0)) process.exitCode = 1;
    table[`${set.name}, ${language}`] = {
      queries: queries.length,
      "words alone@5": percent(plain),
      "recall@1": percent(first),
      "recall@5": percent(five),
      "recall@10": percent(ten),
    };
  }
  await Promise.all([byWords.close(), fused.close()]);
}
await close();
console.table(table);
console.log(`The model is ${embeddingModel.name}. The targets at 5, in English, are 92% and 75%.`);
