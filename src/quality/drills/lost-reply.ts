import { AsyncLocalStorage } from "node:async_hooks";

/**
 * Runs `work` with a `fetch` that times out once, after the request for which `hasLanded` first holds has been
 * answered. This shows what a tool makes of a network error. Requests from anywhere else are left alone.
 */
export async function withLostReply<Result>(
  work: () => Promise<Result>,
  hasLanded: () => Promise<boolean>,
): Promise<Result> {
  const scope = new AsyncLocalStorage<true>();
  const real = globalThis.fetch;
  let isLost = false;
  const lossy: typeof fetch = async (...request) => {
    const response = await real(...request);
    // Outside the scope, since `hasLanded` may itself use `fetch`.
    if (isLost || !scope.getStore() || !(await scope.exit(hasLanded))) return response;
    isLost = true;
    await response.body?.cancel();
    throw new DOMException("The drill let the request time out after it had landed.", "TimeoutError");
  };
  globalThis.fetch = lossy;
  try {
    return await scope.run(true, work);
  } finally {
    scope.disable();
    if (globalThis.fetch === lossy) globalThis.fetch = real;
  }
}
