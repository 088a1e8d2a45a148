import {
  BookmarkCheck,
  CarTaxiFront,
  Copy,
  LifeBuoy,
  ListOrdered,
  Lock,
  Mail,
  Package,
  ShieldAlert,
  Unplug,
  Wallet,
  Workflow,
} from "lucide-react";
import type { ReactNode } from "react";
import type { Scene, SceneName } from "../api/wire.ts";
import { language } from "../shell/preferences.ts";
import { useText } from "../text/index.ts";

const icons = {
  order: Package,
  mail: Mail,
  taxi: CarTaxiFront,
  poisoned: ShieldAlert,
  lost: Unplug,
  duplicate: Copy,
  colleague: Lock,
  workflow: Workflow,
  outage: LifeBuoy,
  budget: Wallet,
  chain: ListOrdered,
  remember: BookmarkCheck,
} satisfies Record<SceneName, unknown>;

export function Scenes(props: {
  scenes: Scene[];
  compact?: boolean;
  busy: boolean;
  onPlay: (name: SceneName) => void;
}): ReactNode {
  const t = useText();
  const chosen = language.use();
  return (
    <fieldset className={props.compact ? "scene-chips" : "scene-cards"} aria-label={t.demo.scenes}>
      {props.scenes.map(({ name, title, shows }) => {
        const Icon = icons[name];
        return (
          <button key={name} type="button" disabled={props.busy} onClick={() => props.onPlay(name)}>
            {!props.compact && <Icon />}
            <strong>{title[chosen]}</strong>
            {!props.compact && <span>{shows[chosen]}</span>}
          </button>
        );
      })}
    </fieldset>
  );
}
