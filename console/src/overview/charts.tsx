import type { ReactNode } from "react";
import type { CallState, Figures, Overview } from "../api/wire.ts";
import { useFormat, useText } from "../text/index.ts";

const groups = {
  succeeded: ["succeeded"],
  repeated: ["repeated"],
  open: ["checking", "held", "ready", "running"],
  unknown: ["unknown", "errored"],
  refused: ["denied", "failed"],
  lapsed: ["expired", "cancelled"],
} satisfies Record<string, CallState[]>;

export const refusedStates = groups.refused.join();

export type Group = keyof typeof groups;

export function grouped(states: Figures["states"]): [Group, number][] {
  return Object.entries(groups).map(([group, members]) => [
    group as Group,
    members.reduce((sum, state) => sum + (states[state] ?? 0), 0),
  ]);
}

function percent(part: number, whole: number): string {
  return `${whole > 0 ? (part / whole) * 100 : 0}%`;
}

/** An even number at or above the peak, so that the axis and its midpoint are whole. */
function axisTop(peak: number): number {
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(peak / 2)));
  return Math.max(2, Math.ceil(peak / step) * step);
}

export function Volume({ overview: { buckets, total, from, before } }: { overview: Overview }): ReactNode {
  const t = useText();
  const format = useFormat();
  const peak = Math.max(...buckets.map(({ calls }) => calls));
  const top = axisTop(peak);
  const tick = Date.parse(before) - Date.parse(from) > 36 * 3_600_000 ? format.day : format.minute;
  const ticks = new Set([0, 0.25, 0.5, 0.75, 1].map((share) => buckets[Math.round(share * (buckets.length - 1))]?.at));
  return (
    <div
      className="volume"
      role="img"
      aria-label={t.overview.volumeSummary(format.count(total.calls), format.count(peak))}
    >
      <div className="y-axis">
        {[top, top / 2, 0].map((mark) => (
          <span key={mark}>{format.count(mark)}</span>
        ))}
      </div>
      <div className="plot">
        {buckets.map(({ at, calls, states }) => {
          const parts = grouped(states).filter(([, count]) => count > 0);
          const lines = parts.map(([group, count]) => `${t.overview.groups[group]}: ${format.count(count)}`);
          return (
            <div key={at} title={[format.moment(at), ...lines].join("\n")}>
              <div style={{ height: percent(calls, top) }}>
                {parts.map(([group, count]) => (
                  <i key={group} className={`fill ${group}`} style={{ flexGrow: count }} />
                ))}
              </div>
            </div>
          );
        })}
      </div>
      <div className="x-axis">{[...ticks].map((at) => at && <span key={at}>{tick(at)}</span>)}</div>
    </div>
  );
}

export function Legend(): ReactNode {
  const t = useText();
  return (
    <ul className="legend">
      {grouped({}).map(([group]) => (
        <li key={group}>
          <i className={`fill ${group}`} /> {t.overview.groups[group]}
        </li>
      ))}
    </ul>
  );
}

export interface Bar {
  label: string;
  value: number;
  fill?: Group;
  href?: string;
}

export function Bars({ bars, format }: { bars: Bar[]; format: (value: number) => string }): ReactNode {
  const t = useText();
  if (bars.length === 0) return <p className="faint">{t.overview.nothing}</p>;
  const longest = Math.max(...bars.map(({ value }) => value));
  return (
    <ul className="bars">
      {bars.map(({ label, value, fill, href }) => (
        <li key={label}>
          <span className="clip" title={label}>
            {href ? <a href={href}>{label}</a> : label}
          </span>
          <span className="track">
            <i className={`fill ${fill ?? ""}`} style={{ width: percent(value, longest) }} />
          </span>
          <span className="number">{format(value)}</span>
        </li>
      ))}
    </ul>
  );
}

/** The shares of outcomes, on one line. */
export function Shares({ states }: Pick<Figures, "states">): ReactNode {
  const t = useText();
  const parts = grouped(states).filter(([, count]) => count > 0);
  const label = parts.map(([group, count]) => `${t.overview.groups[group]} ${count}`).join(", ");
  return (
    <span className="track shares" role="img" aria-label={label} title={label}>
      {parts.map(([group, count]) => (
        <i key={group} className={`fill ${group}`} style={{ flexGrow: count }} />
      ))}
    </span>
  );
}
