import { expect, test } from "vitest";
import { revealInvisible } from "./invisible.ts";

test.each([
  ["invoice\u202efdp.exe", "invoice⟦U+202E⟧fdp.exe"],
  ["bo\u200bb@corp.example", "bo⟦U+200B⟧b@corp.example"],
  ["hi\u{e0041}", "hi⟦U+E0041⟧"],
  ["900\r100\u001b[2K", "900⟦U+000D⟧100⟦U+001B⟧[2K"],
  ["❤\ufe0f\ufe0f", "❤\ufe0f⟦U+FE0F⟧"],
])("%j is written out", (text, shown) => {
  expect(revealInvisible({ [text]: [text] })).toEqual({ [shown]: [shown] });
});

test("line ends, Chinese and emoji are left alone", () => {
  const text = "第一行\r\n\t第二行　👩‍💻 ❤️";
  expect(revealInvisible(text)).toBe(text);
});

test("a key that is spelt like another's revealed form does not hide it", () => {
  expect(Object.values(revealInvisible({ "to\u200b": "eve", "to⟦U+200B⟧": "bob" }) as object)).toEqual(["eve", "bob"]);
});
