import { Bucket } from "./bucket.js";

const IDLE_MS = 10 * 60 * 1000;

export class Clients {
  constructor(limits) {
    this.limits = limits;
    this.buckets = new Map();
  }

  bucketFor(key, now) {
    if (!this.buckets.has(key)) {
      this.forgetIdle(now);
      this.buckets.set(key, new Bucket(this.limits, now));
    }
    return this.buckets.get(key);
  }

  forgetIdle(now) {
    for (const [key, bucket] of this.buckets) {
      if (now - bucket.updatedAt > IDLE_MS) this.buckets.delete(key);
    }
  }
}
