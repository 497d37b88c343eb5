import { expect, test } from "vitest";
import { total } from "../src/cart.js";

test("adds up the prices", () => {
  expect(total([{ price: 3 }, { price: 4 }])).toBe(7);
});
