import type { Budget } from "countersign";
import { managerApprovalAboveYuan } from "./company/business.ts";

/** Small claims need no manager, so without this a large one could be split into several. */
export const dailySmallClaims: Budget = {
  name: "daily small claims",
  amounts: { submit_expense: ({ target }) => (target.amountYuan > managerApprovalAboveYuan ? 0 : target.amountYuan) },
  limit: 1200,
  window: { day: "Asia/Shanghai" },
  over: { role: "manager" },
};
