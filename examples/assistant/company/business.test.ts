import { expect, onTestFinished, test } from "vitest";
import { Business } from "./business.ts";

function open() {
  const business = new Business();
  onTestFinished(() => business.close());
  return business;
}

const as = (person, idempotencyKey = "k1", attempt = 1) => ({ person, idempotencyKey, attempt });

test("it checks ownership, version, state and the limit for itself", () => {
  const business = open();
  expect(() => business.submit("EXP-2001", 1, as("employee"))).toThrow("no such expense");
  expect(() => business.createDraft("RCP-601", "Taxi", as("employee"))).toThrow("no such receipt");
  expect(() => business.createDraft("RCP-504", "Train", as("employee"))).toThrow("already on EXP-2002");
  expect(() => business.submit("EXP-2002", 7, as("employee"))).toThrow("has changed");
  expect(business.changes()).toEqual([]);

  business.submit("EXP-2002", 1, as("employee"));
  expect(() => business.submit("EXP-2002", 2, as("employee", "k2"))).toThrow("not a draft");
  expect(business.limitYuan("taxi", "hangzhou")).toBe(1000);
  expect(business.limitYuan("taxi", "Xi'an")).toBe(600);
});

test("a key that was used before gets its first reply, and changes nothing", () => {
  const business = open();
  const first = business.submit("EXP-2002", 1, as("employee"));
  expect(business.submit("EXP-2002", 1, as("employee", "k1", 2))).toEqual(first);
  expect(business.changes()).toHaveLength(1);
});

test("an attempt that was reported absent can no longer land, but the next one can", () => {
  const business = open();
  expect(business.enquire(as("employee"))).toBeUndefined();
  expect(() => business.submit("EXP-2002", 1, as("employee"))).toThrow("too late");
  expect(business.submit("EXP-2002", 1, as("employee", "k1", 2)).status).toBe("submitted");
});

test("a lost reply follows a change that was made", () => {
  const business = open();
  business.loseReplyTo("EXP-2002");
  expect(() => business.submit("EXP-2002", 1, as("employee"))).toThrow("reset");
  expect(business.enquire(as("employee"))).toMatchObject({ status: "submitted", reference: "PAY-2002" });
});
