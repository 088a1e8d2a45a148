import type { Call } from "../../core/model/call.ts";
import { causeOf } from "../http/log.ts";
import { visit } from "./courier.ts";
import { type App, deskIdOf, desksInUse } from "./desk.ts";
import { type Member, membersOf } from "./reader.ts";

/** A command, or a process with no chat app, tells nobody of what it commits, so the store is watched. */
const watchMs = 2000;
/** No commit to a call shows that a cover has begun or a role has changed. */
const everyoneMs = 30_000;
const visitsAtOnce = 8;
const callsPerRead = 500;

/** Decides whose cards to look at. Nothing here has to outlive the process: a new one begins with everyone. */
export class Rounds {
  #watchAt = 0;
  #everyoneAt = 0;
  #restUntil = 0;
  #newestHold: string | undefined;
  /** The version of each call that has a card, when its readers were last visited. */
  #versions = new Map<string, number>();
  /** Those whose rights could not be looked up at their last visit. */
  readonly #unknown = new Set<string>();

  /** Has the next round start at once. After a change to a call that is no longer held, it is nobody's new turn. */
  hurry(after?: Call): void {
    this.#watchAt = 0;
    if (!after || after.state === "held") this.#everyoneAt = 0;
  }

  async run(current: () => App | undefined): Promise<void> {
    for (let app = current(); app; app = current()) {
      const { clock, closing } = app.kernel;
      const began = clock.now();
      if (closing.aborted || began < Math.max(this.#watchAt, this.#restUntil)) return;
      this.#watchAt = began + watchMs;
      await this.#visitAll(app, await this.#whomToVisit(app));
      // Under a stream of holds, rounds would otherwise follow each other without a break and crowd out the calls.
      this.#restUntil = clock.now() + Math.min(watchMs, 3 * (clock.now() - began));
    }
  }

  async #visitAll(app: App, members: Member[]): Promise<void> {
    const queue = members.values();
    const work = async (): Promise<void> => {
      for (const member of queue) await this.#visit(app, member);
    };
    await Promise.all(Array.from({ length: visitsAtOnce }, work));
  }

  async #whomToVisit(app: App): Promise<Member[]> {
    const { store, clock } = app.kernel;
    const now = clock.now();
    const isTimeForEveryone = now >= this.#everyoneAt;
    if (isTimeForEveryone) this.#everyoneAt = now + everyoneMs;
    const [newest] = await store.findCalls({ states: ["held"], order: "newest", limit: 1 });
    const desks = await desksInUse(app);
    const ids = [...new Set(desks.flatMap(({ body }) => body.cards.map(({ callId }) => callId)))];
    const calls: Call[] = [];
    while (ids.length > 0) calls.push(...(await store.calls(ids.splice(0, callsPerRead))));

    const [before, newestBefore] = [this.#versions, this.#newestHold];
    this.#versions = new Map(calls.map(({ id, version }) => [id, version]));
    this.#newestHold = newest?.id;
    const hasMoved = (id: string): boolean => !before.has(id) || before.get(id) !== this.#versions.get(id);
    const hasNewTurn = calls.some(({ id, state }) => state === "held" && before.has(id) && hasMoved(id));
    if (newest && (isTimeForEveryone || hasNewTurn || newest.id !== newestBefore)) return membersOf(app.settings);
    const due = desks.filter(
      ({ dueAt, body }) => (dueAt ?? now + 1) <= now || body.cards.some((each) => hasMoved(each.callId)),
    );
    const dueIds = new Set(due.map(({ id }) => id));
    return membersOf(app.settings).filter((member) => dueIds.has(deskIdOf(member)));
  }

  async #visit(app: App, member: Member): Promise<void> {
    const { principal } = member;
    let hasWarned = this.#unknown.delete(principal);
    try {
      await visit(app, member, (error) => {
        const entry = { app: app.name, principal, cause: causeOf(error) };
        if (!hasWarned) app.log.warn(entry, "someone's rights can't be looked up, so they get no new card for now");
        hasWarned = true;
        this.#unknown.add(principal);
      });
    } catch (error) {
      // Forgetting has every desk that is in use visited again.
      this.#versions.clear();
      app.kernel.report(error);
    }
  }
}
