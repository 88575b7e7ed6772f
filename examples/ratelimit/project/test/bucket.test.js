import assert from "node:assert/strict";
import test from "node:test";

import { Bucket } from "../src/bucket.js";

test("allows a burst, then refuses", () => {
  const bucket = new Bucket({ perSecond: 2, burst: 2 }, 0);
  assert.deepEqual([bucket.take(0), bucket.take(0), bucket.take(0)], [true, true, false]);
});

test("never holds more than the burst", () => {
  const bucket = new Bucket({ perSecond: 2, burst: 2 }, 0);
  bucket.refill(60_000);
  assert.equal(bucket.tokens, 2);
});
