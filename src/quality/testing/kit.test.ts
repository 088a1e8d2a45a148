import { expect, test } from "vitest";
import { fakeClock } from "./fake-clock.ts";
import { scriptedModel } from "./scripted-model.ts";

test("the clock fires timers in order at their own times, and a jump fires each once", async () => {
  const clock = fakeClock(0);
  const fired = [];
  const poll = () => fired.push(clock.now()) && clock.after(100, poll);
  clock.after(100, poll);
  clock.after(150, () => fired.push("once"));
  clock.after(50, () => fired.push("cancelled"))();
  await clock.advance(250);
  await clock.jump(1000);
  expect(fired).toEqual([100, "once", 200, 1250]);
  await expect(clock.advance(-1)).rejects.toThrow(RangeError);
});

test("a script finds its place and its results in the history alone", async () => {
  const model = scriptedModel([
    { calls: [{ name: "look", arguments: { at: 1 } }] },
    ({ results }) => `Saw ${results[0].text}`,
  ]);
  const ask = (messages) =>
    model.respond({ instructions: "", tools: [], messages, signal: new AbortController().signal });
  const history = [model.codec.userMessage("Look.")];
  const first = await ask(history);
  expect(await ask(history)).toEqual(first);
  expect(first.proposals).toMatchObject([{ name: "look", arguments: '{"at":1}' }]);

  history.push(...first.messages, ...model.codec.results([{ ...first.proposals[0], text: "a cat", isError: false }]));
  const second = await ask(history);
  expect(second.text).toBe("Saw a cat");
  await expect(ask([...history, ...second.messages])).rejects.toThrow(/2 steps, and step 3/);
});
