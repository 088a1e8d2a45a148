// Recall of tool search with and without `discovery.embed`, on a real multilingual model, through the public API.
// A missed target is printed. Exits 1 if the fusion finds less than words alone.
import { embeddingModel } from "../../test/support/llama/models.ts";
import { translations } from "./chinese.ts";
import { bfcl, type RetrievalSet, toole } from "./data.ts";
import { openEmbedder } from "./embedder.ts";
import { percent, recall, start } from "./measure.ts";

const recallTargets: Record<string, number> = { bfcl: 0.92, toole: 0.75 };

/** The fusion was tuned on the first query of every five. */
function heldOut({ queries }: RetrievalSet): RetrievalSet["queries"] {
  return queries.filter((_, position) => position % 5 !== 0);
}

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
  const languages = { English: heldOut(set), Chinese: inChinese(set) };
  for (const [language, queries] of Object.entries(languages)) {
    // One at a time, as the searches would ask for them, takes several times as long.
    for (let at = 0; at < queries.length; at += 64)
      await embed(queries.slice(at, at + 64).map(({ text }) => text.trim()));
    const [, plain = 0] = await recall(byWords, { ...set, queries });
    const [first = 0, five = 0, ten = 0] = await recall(fused, { ...set, queries });
    if (five < plain) process.exitCode = 1;
    const target = language === "English" ? recallTargets[set.name] : undefined;
    table[`${set.name}, ${language}`] = {
      queries: queries.length,
      "words alone@5": percent(plain),
      "recall@1": percent(first),
      "recall@5": percent(five),
      "recall@10": percent(ten),
      ...(target && { "target@5": `${percent(target)}, ${five < target ? "missed" : "met"}` }),
    };
  }
  await Promise.all([byWords.close(), fused.close()]);
}
await close();
console.table(table);
console.log(`The model is ${embeddingModel.name}.`);
