import type { Budget } from "countersign";
import { managerApprovalAboveYuan } from "./company/business.ts";
import { inBoth } from "./company/names.ts";

/** Small claims need no manager, so without this a large one could be split into several. */
export const dailySmallClaims: Budget = {
  name: "daily small claims",
  title: inBoth("daily small claims", "每日小额报销（元）"),
  amounts: { submit_expense: ({ target }) => (target.amountYuan > managerApprovalAboveYuan ? 0 : target.amountYuan) },
  limit: 1200,
  window: { day: "Asia/Shanghai" },
  over: { role: "manager" },
};
