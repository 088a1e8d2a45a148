import { describeAgents } from "../suite/agents.fixture.ts";
import { embeddedSite } from "../suite/world.fixture.ts";

describeAgents(embeddedSite);
