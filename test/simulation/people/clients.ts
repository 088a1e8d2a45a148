/** A codec for responses that are already readings. */
const codec = {
  name: "simulated",
  read: async (reading) => reading,
  restoreArguments: (parsed) => parsed,
  results: () => [],
};

/**
 * The ways in which proposals reach the runtime. Each gives their outcomes. `place` names the conversation, the turn,
 * the response and the caller's key, and a client uses those that it has.
 */
export const clients = {
  async chat(actor, proposals, { conversation, turn, response }) {
    const numbered = proposals.map((proposal, index) => ({ ...proposal, id: `t${index}` }));
    const reading = { id: response, messages: [], proposals: numbered, stop: "complete", text: "" };
    return (await actor.turn({ conversation, id: turn }).handle(codec, reading)).outcomes;
  },
  /** As MCP has it: no turns and no responses. */
  async gateway(actor, [proposal], { conversation }) {
    return [await actor.turn({ conversation, replayWindowMs: 60_000 }).call(proposal)];
  },
  async keyed(actor, [proposal], { conversation, key }) {
    return [await actor.turn({ conversation }).call(proposal, { key })];
  },
};
