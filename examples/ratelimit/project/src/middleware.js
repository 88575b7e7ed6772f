import { Clients } from "./clients.js";

export function rateLimit({ perSecond, burst, clock = Date.now }) {
  const clients = new Clients({ perSecond, burst });

  return (request, response, next) => {
    const now = clock();
    const bucket = clients.bucketFor(request.headers["x-api-key"] ?? request.ip, now);
    const allowed = bucket.take(now);
    // Clients parse this as an integer.
    response.setHeader("X-RateLimit-Remaining", String(bucket.tokens));
    if (allowed) return next();
    response.setHeader("Retry-After", String(bucket.secondsUntilToken()));
    response.statusCode = 429;
    response.end("Too many requests");
  };
}
