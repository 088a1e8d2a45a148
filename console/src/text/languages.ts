import * as activity from "./activity.ts";
import * as approval from "./approval.ts";
import * as attention from "./attention.ts";
import * as call from "./call.ts";
import * as common from "./common.ts";
import * as connections from "./connections.ts";
import * as controls from "./controls.ts";
import * as deciding from "./deciding.ts";
import * as demo from "./demo.ts";
import * as inbox from "./inbox.ts";
import * as overview from "./overview.ts";
import * as playground from "./playground.ts";
import * as run from "./run.ts";
import * as shell from "./shell.ts";
import * as standing from "./standing.ts";
import * as tools from "./tools.ts";
import * as trace from "./trace.ts";
import * as values from "./values.ts";

// Each page keeps its words in a file of its own, with both languages side by side.
export const english = {
  ...activity.en,
  ...approval.en,
  ...attention.en,
  ...call.en,
  ...common.en,
  ...connections.en,
  ...controls.en,
  ...deciding.en,
  ...demo.en,
  ...inbox.en,
  ...overview.en,
  ...playground.en,
  ...run.en,
  ...shell.en,
  ...standing.en,
  ...tools.en,
  ...trace.en,
  ...values.en,
};

export type Text = typeof english;

export const chinese: Text = {
  ...activity.zhCN,
  ...approval.zhCN,
  ...attention.zhCN,
  ...call.zhCN,
  ...common.zhCN,
  ...connections.zhCN,
  ...controls.zhCN,
  ...deciding.zhCN,
  ...demo.zhCN,
  ...inbox.zhCN,
  ...overview.zhCN,
  ...playground.zhCN,
  ...run.zhCN,
  ...shell.zhCN,
  ...standing.zhCN,
  ...tools.zhCN,
  ...trace.zhCN,
  ...values.zhCN,
};
