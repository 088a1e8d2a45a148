import { describeWorkflows } from "../suite/workflows.fixture.ts";
import { embeddedSite } from "../suite/world.fixture.ts";

describeWorkflows(embeddedSite);
