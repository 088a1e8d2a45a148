export type Release = () => void;

/** Hands out a fixed number of places, first come, first served. */
class Semaphore {
  #free: number;
  readonly #size: number;
  readonly #waiting = new Set<() => void>();

  constructor(size: number) {
    this.#size = size;
    this.#free = size;
  }

  get queued(): number {
    return this.#waiting.size;
  }

  get idle(): boolean {
    return this.#free === this.#size;
  }

  /** Resolves with no place if `signal` aborts first. A release may be repeated. */
  acquire(signal?: AbortSignal): Release | Promise<Release | undefined> {
    if (this.#free > 0) {
      this.#free -= 1;
      return this.#place();
    }
    return new Promise((resolve) => {
      if (signal?.aborted) return resolve(undefined);
      const admit = (): void => {
        signal?.removeEventListener("abort", leave);
        resolve(this.#place());
      };
      const leave = (): void => {
        this.#waiting.delete(admit);
        resolve(undefined);
      };
      this.#waiting.add(admit);
      signal?.addEventListener("abort", leave);
    });
  }

  #place(): Release {
    let held = true;
    return () => {
      if (!held) return;
      held = false;
      const [next] = this.#waiting;
      if (next) {
        this.#waiting.delete(next);
        next();
      } else this.#free += 1;
    };
  }
}

/** Semaphores by name, kept only while they are in use. */
export class Semaphores {
  readonly #byName = new Map<string, Semaphore>();

  isBusy(name: string): boolean {
    return this.#byName.has(name);
  }

  queued(name: string): number {
    return this.#byName.get(name)?.queued ?? 0;
  }

  async acquire(name: string, size: number, signal?: AbortSignal): Promise<Release | undefined> {
    const semaphore = this.#byName.get(name) ?? new Semaphore(size);
    this.#byName.set(name, semaphore);
    const release = await semaphore.acquire(signal);
    if (!release) return undefined;
    return () => {
      release();
      if (semaphore.idle && this.#byName.get(name) === semaphore) this.#byName.delete(name);
    };
  }
}
