export class Bucket {
  constructor({ perSecond, burst }, now) {
    this.perSecond = perSecond;
    this.burst = burst;
    this.tokens = burst;
    this.updatedAt = now;
  }

  refill(now) {
    const earned = Math.floor(((now - this.updatedAt) / 1000) * this.perSecond);
    this.tokens = Math.min(this.burst, this.tokens + earned);
    this.updatedAt = now;
  }

  take(now) {
    this.refill(now);
    if (this.tokens === 0) return false;
    this.tokens -= 1;
    return true;
  }

  secondsUntilToken() {
    return Math.ceil(1 / this.perSecond);
  }
}
