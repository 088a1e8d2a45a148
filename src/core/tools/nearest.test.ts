import { expect, test } from "vitest";
import { nearestName } from "./nearest.ts";

const names = ["get_order_status", "submit_expense", "send_email", "id"];

test.each(
  [
    ["getOrderStatus", "get_order_status"],
    ["sumbit_expense", "submit_expense"],
    ["email_send", "send_email"],
    ["functions.send_email", "send_email"],
    ["get_order", "get_order_status"],
    ["drop_database", undefined],
    ["x", undefined],
    ["", undefined],
    ["send_email".repeat(1000), undefined],
  ].map(([name, nearest]) => ({ name: name as string, nearest })),
)("$name is taken for $nearest", ({ name, nearest }) => {
  expect(nearestName(name, names)).toBe(nearest);
});
