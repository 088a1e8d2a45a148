export { compareResults } from "./compare.ts";
export { evaluate } from "./evaluate.ts";
export { loadResult } from "./load-result.ts";
export { loadSuite } from "./load-suite.ts";
export { htmlReport } from "./reports/html.ts";
export { junitReport } from "./reports/junit.ts";
export { comparisonReport, textReport } from "./reports/text.ts";
