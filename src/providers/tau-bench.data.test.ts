import { defineTool, refuse } from "countersign";
import { openaiChat } from "countersign/openai";
import { expect, test } from "vitest";
import { readData, startRuntime } from "./runtime.fixture.ts";

test("132 recorded conversations run each call once, and handling a response again changes nothing", async () => {
  /** The airline, as recorded: it answers the call that is due, and notes everything that it is asked. */
  const airline = { due: [], asked: [] };
  const tools = readData("tau-bench/tools.json").map(({ name, description, parameters, labels: { effect } }) =>
    defineTool({
      name,
      description,
      input: parameters,
      ...(effect === "read"
        ? { effect }
        : // A reservation's id is not known until it is booked, so the customer's account is what a change touches.
          { effect: "write", authorize: () => true, approval: "never", resource: ({ principal }) => principal.id }),
      execute({ input }) {
        airline.asked.push({ name, arguments: input });
        const { result } = airline.due.find(
          (call) => JSON.stringify([call.name, call.arguments]) === JSON.stringify([name, input]),
        );
        return result.startsWith("Error") ? refuse("CONFLICT", result) : result;
      },
    }),
  );
  const runtime = await startRuntime(tools);
  const runs = readData("tau-bench/runs.jsonl.gz");
  let refusals = 0;

  for (const { id: conversation, user_id, messages } of runs) {
    let turn = runtime.as(user_id).turn({ conversation });
    for (const [position, message] of messages.entries()) {
      if (message.role === "user") turn = runtime.as(user_id).turn({ conversation, prompt: message.content });
      if (message.role !== "assistant") continue;
      const calls = message.tool_calls ?? [];
      airline.due = calls.map(({ function: call }, offset) => ({
        name: call.name,
        arguments: JSON.parse(call.arguments),
        result: messages[position + 1 + offset].content,
      }));
      const before = airline.asked.length;
      const place = `${conversation}, message ${position}`;
      const response = { id: place, choices: [{ message, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }] };

      const first = await turn.handle(openaiChat, response);
      expect(airline.asked.slice(before), place).toEqual(airline.due.map(({ result, ...call }) => call));
      expect(
        first.messages.slice(1).map((result) => result.tool_call_id),
        place,
      ).toEqual(calls.map(({ id }) => id));
      expect(first.outcomes, place).toMatchObject(
        airline.due.map(({ result }) =>
          result.startsWith("Error") ? { error: { message: result } } : { output: result, replayed: false },
        ),
      );
      refusals += first.outcomes.filter(({ status }) => status === "failed").length;

      const second = await turn.handle(openaiChat, response);
      expect(second.outcomes, place).toMatchObject(first.outcomes.map(({ callId, status }) => ({ callId, status })));
      expect(airline.asked, place).toHaveLength(before + calls.length);
    }
  }
  expect([runs.length, airline.asked.length]).toEqual([132, 727]);
  expect(refusals).toBeGreaterThanOrEqual(54);
});
