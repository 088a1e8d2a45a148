/** The demo's made-up staff. */
export const people = [
  { id: "mei", roles: ["support"], attributes: { name: "Mei" } },
  { id: "sam", roles: ["supervisor"], attributes: { name: "Sam" } },
  { id: "fay", roles: ["finance"], attributes: { name: "Fay" } },
];
