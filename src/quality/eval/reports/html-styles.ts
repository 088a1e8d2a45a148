export const styles = `
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1b2230; --faint: #566074; --line: #dfe3ea;
  --fill: #6f9bf0; --good: #116b3a; --bad: #b3261e; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151b; --card: #1b2029; --ink: #e7eaf0; --faint: #a3acbd; --line: #313947;
    --fill: #3f6cc7; --good: #6fd69a; --bad: #ff9289; }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 1040px; margin: auto; padding: 32px 16px; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 26px; }
h2 { margin: 0 0 12px; font-size: 16px; }
h3 { margin: 20px 0 6px; font-size: 15px; }
section, .verdict { min-width: 0; margin: 16px 0 0; padding: 16px 20px; background: var(--card);
  border: 1px solid var(--line); border-radius: 10px; }
.verdict { border-left: 5px solid; font-weight: 600; }
.faint, .notice { margin: 8px 0 0; color: var(--faint); font-size: 14px; }
.good { color: var(--good); }
.bad { color: var(--bad); }
.charts { display: grid; grid-template-columns: 1fr 1fr; column-gap: 16px; }
.wide { grid-column: 1 / -1; }
.bar { display: grid; grid-template-columns: 170px 1fr 72px; gap: 12px; align-items: center; margin: 8px 0; }
.bar b { text-align: right; white-space: nowrap; }
svg { overflow: visible; }
.track { fill: var(--line); }
.fill { fill: var(--fill); }
.whisker { stroke: var(--ink); stroke-width: 2; }
.limit { stroke: var(--bad); stroke-width: 2; stroke-dasharray: 4 2; }
.columns { display: flex; gap: 6px; align-items: end; height: 150px; margin: 0; padding: 0; list-style: none; }
.columns li { flex: 1; max-width: 90px; font-size: 12px; text-align: center; }
.columns i { display: block; min-height: 1px; background: var(--fill); border-radius: 3px 3px 0 0; }
.columns span { color: var(--faint); }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: 6px 16px 6px 0; border-top: 1px solid var(--line); font-weight: 400; text-align: left; }
td { white-space: nowrap; }
thead th { border: 0; color: var(--faint); font-size: 13px; }
summary { cursor: pointer; }
pre { padding: 12px; background: var(--page); border-radius: 6px; font: 12.5px/1.45 ui-monospace, monospace; }
@media (max-width: 640px) {
  .charts { grid-template-columns: 1fr; }
  .bar { grid-template-columns: 110px 1fr 68px; }
}
`;
