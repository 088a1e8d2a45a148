import { RateLimiterMemory, type RateLimiterRes } from "rate-limiter-flexible";
import { say } from "../../core/model/text/phrase.ts";
import { HttpProblem } from "./problem.ts";
import type { HandlerRules } from "./settings.ts";

function perMinute(points: number, what: string): (key: string) => Promise<void> {
  const limiter = new RateLimiterMemory({ points, duration: 60 });
  return async (key) => {
    await limiter.consume(key).catch(({ msBeforeNext }: RateLimiterRes) => {
      throw new HttpProblem("RATE_LIMITED", say("too_many_requests", { count: points, what }), {
        retryAfterMs: msBeforeNext,
      });
    });
  };
}

/** Limits that one process keeps. Each function throws `RATE_LIMITED` past its own. */
export interface Quotas {
  request(principal: string): Promise<void>;
  signIn(address: string): Promise<void>;
  /** Returns a function that gives the place back. */
  stream(principal: string): () => void;
}

export function createQuotas(limits: HandlerRules["limits"]): Quotas {
  const streams = new Map<string, number>();
  return {
    request: perMinute(limits.requestsPerMinute, "requests"),
    signIn: perMinute(limits.signInsPerMinute, "sign-ins and refused credentials"),
    stream(principal) {
      const open = streams.get(principal) ?? 0;
      if (open >= limits.streams) {
        throw new HttpProblem("RATE_LIMITED", say("too_many_streams", { count: limits.streams }), {
          retryAfterMs: 5000,
        });
      }
      streams.set(principal, open + 1);
      return () => {
        const left = (streams.get(principal) ?? 1) - 1;
        if (left > 0) streams.set(principal, left);
        else streams.delete(principal);
      };
    },
  };
}
