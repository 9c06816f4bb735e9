import assert from "node:assert/strict";
import { test } from "node:test";
import { total } from "./basket.mjs";

test("a basket without a discount", () => {
  assert.equal(total([{ price: 20, count: 2 }], 0), 40);
});

test("ten percent off", () => {
  const items = [{ price: 20, count: 2 }];
  const due = total(items, 10);
  assert.equal(due, 36);
});
