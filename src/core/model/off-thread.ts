const unfinished = new Set<Promise<unknown>>();

/** Marks work that another thread does, so that a test's clock does not run on ahead of it. */
export function offThread<Result>(work: Promise<Result>): Promise<Result> {
  const forget = (): boolean => unfinished.delete(work);
  unfinished.add(work);
  work.then(forget, forget);
  return work;
}

/** Resolves when all the work that is marked now has ended. */
export function offThreadWork(): Promise<unknown> {
  return Promise.allSettled(unfinished);
}
