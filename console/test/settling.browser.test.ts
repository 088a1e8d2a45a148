import { refuse } from "countersign";
import { expect, test } from "vitest";
import { z } from "zod";
import { expectAccessible, office, open, press, see } from "./pages.fixture.ts";

/** A booking whose first reply is lost, in front of the operator. `hotel` is what really happened. */
async function lostBooking() {
  const hotel = { sent: 0, cancelled: [], isFull: false };
  const book = {
    name: "book_room",
    approval: "never",
    input: z.object({ room: z.string() }),
    check: () => (hotel.isFull ? refuse("CONFLICT", "The hotel is full.") : undefined),
    execute: () => (++hotel.sent > 1 ? { reference: "B7", version: 1 } : Promise.reject(new Error("socket hang up"))),
    undo: ({ output }) => ({
      name: "cancel_room",
      arguments: { reference: output.reference, version: output.version },
    }),
  };
  const cancel = {
    name: "cancel_room",
    approval: "never",
    input: z.object({ reference: z.string(), version: z.number() }),
    execute: ({ input }) =>
      ["B7", "20261231.10"].includes(input.reference)
        ? hotel.cancelled.push(input)
        : refuse("CONFLICT", "No such booking."),
  };
  const { signIn, propose, runtime } = await office({ more: [book, cancel] });
  const { callId } = await propose("book_room", { room: "12" });
  const page = await signIn("operator", "#/attention");
  const fill = (name, text) => page.getByRole("textbox", { name }).fill(text);
  async function settle(action, fields = {}) {
    await press(page, action);
    for (const [name, text] of Object.entries({ Reason: "I rang the hotel", ...fields })) await fill(name, text);
    await press(page, "Confirm");
  }
  const visitCall = () => page.goto(new URL(`#/activity/calls/${callId}`, page.url()).href);
  return { hotel, page, fill, settle, visitCall, signIn, callId, outcome: () => runtime.as("clerk").wait(callId) };
}

test("it happened: the result is kept, and its requester can undo it", async () => {
  const { page, settle, outcome, hotel, signIn, callId } = await lostBooking();
  await see(page, "socket hang up");
  await expectAccessible(page);
  await settle("It happened", { Reference: "B7", Version: "1" });
  await see(page, "It is recorded as done.");
  await see(page, "Nothing needs attention");
  expect(await page.evaluate("document.activeElement.tagName")).toBe("MAIN");
  expect(await outcome()).toMatchObject({ status: "succeeded", output: { reference: "B7", version: 1 } });

  const clerk = await signIn("clerk", `#/activity/calls/${callId}`);
  await press(clerk, "Undo");
  await press(clerk, "Confirm");
  await see(clerk.getByRole("heading", { level: 1 }), "Cancel room");
  await clerk.goBack();
  await see(clerk, "It was done, and then undone.");
  await see(clerk, "Test Clerk asked for the undo");
  expect([hotel.sent, hotel.cancelled.length]).toEqual([1, 1]);
});

test("it did not happen: the call fails, and says who found that", async () => {
  const { page, settle, outcome, hotel, visitCall } = await lostBooking();
  await settle("It did not happen");
  await see(page, "Nothing needs attention");
  await visitCall();
  await see(page, "Test Operator chose “It did not happen”: I rang the hotel");
  expect([(await outcome()).status, hotel.sent]).toEqual(["failed", 1]);
});

test("send again: a refusal is on the card, and a later try goes through", async () => {
  const { page, settle, outcome, hotel } = await lostBooking();
  hotel.isFull = true;
  await settle("Send again");
  await see(page, "It was not sent again: The hotel is full.");
  hotel.isFull = false;
  await settle("Send again");
  await see(page, "Nothing needs attention");
  expect([(await outcome()).status, hotel.sent]).toEqual(["succeeded", 2]);
});

test("take it back: the form asks for what the undo needs, and a slip can be put right", async () => {
  const { page, fill, settle, hotel, visitCall } = await lostBooking();
  await settle("Take it back", { Reference: "B1" });
  await see(page, "The undo needs: Reference, Version");
  await see(page.getByRole("dialog"), "Nothing was recorded.");
  await expectAccessible(page);
  await fill("Version", "1");
  await press(page, "Confirm");
  await see(page, "The undo failed: No such booking.");
  await visitCall();
  await see(page, "It was done, and its undo failed.");

  await open(page, /Needs attention/);
  await settle("Take it back", { Reference: "B7" });
  await see(page, "Nothing needs attention");
  await open(page, "Activity");
  await see(page.getByRole("row", { name: /book_room/ }), "Undone");
  expect(hotel.cancelled).toEqual([{ reference: "B7", version: 1 }]);
});

test("take it back: a reference that a number would change stays text, and a number is called one", async () => {
  const { page, fill, settle, hotel } = await lostBooking();
  await settle("Take it back", { Reference: "20261231.1", Version: "1" });
  await see(page.getByRole("dialog"), "This is sent as the number 20261231.1.");
  await see(page.getByRole("dialog"), "The undo can't use what was given for reference, version.");
  await fill("Reference", "20261231.10");
  await press(page, "Confirm");
  await see(page, "Nothing needs attention");
  await expect.poll(() => hotel.cancelled).toEqual([{ reference: "20261231.10", version: 1 }]);
});
