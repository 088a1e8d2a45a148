import { ArrowRight, Languages, LogOut, Monitor, Moon, Sun } from "lucide-react";
import type { ReactNode } from "react";
import { api } from "../api/client.ts";
import { useAction } from "../parts/action.tsx";
import { Avatar } from "../parts/marks.tsx";
import { useText } from "../text/index.ts";
import { language, theme, themes } from "./preferences.ts";
import { linkTo } from "./route.ts";
import { useSession, useSwitch } from "./session.ts";

const themeIcons = { system: Monitor, light: Sun, dark: Moon };

export function Preferences(): ReactNode {
  const t = useText();
  const other = language.use() === "en" ? "zh-CN" : "en";
  const chosen = theme.use();
  return (
    <div className="preferences">
      <button type="button" className="button quiet" lang={other} onClick={() => language.set(other)}>
        <Languages /> {other === "en" ? "English" : "中文"}
      </button>
      <fieldset className="segments" aria-label={t.shell.theme}>
        {themes.map((each) => {
          const Icon = themeIcons[each];
          const label = t.shell.themes[each];
          return (
            <button
              key={each}
              type="button"
              aria-label={label}
              title={label}
              aria-pressed={each === chosen}
              onClick={() => theme.set(each)}
            >
              <Icon />
            </button>
          );
        })}
      </fieldset>
    </div>
  );
}

function homeOf(roles: string[]): string {
  if (roles.includes("operator")) return linkTo("attention");
  return linkTo(roles.includes("manager") || roles.includes("finance") ? "inbox" : "playground");
}

/** In a demonstration, becomes someone else who has the role, or is `among` these. */
export function SwitchTo(props: {
  holderOf: string | undefined;
  among?: string[];
  to: string;
  label?: string;
}): ReactNode {
  const { holderOf, among, to, label } = props;
  const t = useText();
  const { people, user } = useSession();
  const switching = useSwitch();
  const holder = people?.find(
    ({ id, roles }) => id !== user.id && (holderOf ? roles.includes(holderOf) : among?.includes(id)),
  );
  if (!holder) return null;
  return (
    <button type="button" className="button primary" onClick={() => switching.start({ principal: holder.id, to })}>
      {label ?? t.demo.switchTo(holder.name)} <ArrowRight />
    </button>
  );
}

export function Account(): ReactNode {
  const t = useText();
  const { user, people } = useSession();
  const switching = useSwitch();
  const signOut = useAction(() => api("POST api/session/sign-out").then(() => location.reload()));
  return (
    <div className="account">
      {people ? (
        <fieldset className="people">
          <legend>{t.shell.demoAccounts}</legend>
          {people.map(({ id, name, roles }) => (
            <button
              key={id}
              type="button"
              aria-pressed={id === user.id}
              onClick={() => switching.start({ principal: id, to: homeOf(roles) })}
            >
              <Avatar name={name} /> {name}
            </button>
          ))}
        </fieldset>
      ) : (
        <div className="me">
          <Avatar name={user.name} />
          <div>
            <strong>{user.name}</strong>
            <small>{[user.tenant, ...user.roles].filter(Boolean).join(" · ")}</small>
          </div>
          {user.can.signOut && (
            <button
              type="button"
              className="button quiet icon"
              aria-label={t.shell.signOut}
              title={t.shell.signOut}
              onClick={() => signOut.start()}
            >
              <LogOut />
            </button>
          )}
        </div>
      )}
      <Preferences />
    </div>
  );
}
