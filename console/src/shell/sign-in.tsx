import type { ReactNode } from "react";
import type { Session } from "../api/wire.ts";
import { Notice } from "../parts/marks.tsx";
import { useText } from "../text/index.ts";
import { usePlace } from "./route.ts";
import { signInUrl } from "./session.ts";
import { Preferences } from "./settings.tsx";

export function SignIn({ providers }: Pick<Session, "providers">): ReactNode {
  const t = useText();
  const error = usePlace().query.get("error");
  return (
    <main className="centred">
      <div className="card sign-in">
        <img src="icon.svg" alt="" width={40} height={40} />
        <h1>{t.signIn.title}</h1>
        {error && <Notice tone="bad" title={error === "link" ? t.signIn.badLink : t.signIn.badProvider} alert />}
        {providers.map((provider) => (
          <a key={provider.url} className="button primary" href={signInUrl(provider)}>
            {t.signIn.with(provider.label)}
          </a>
        ))}
        {providers.length === 0 && (
          <>
            <p className="muted">{t.signIn.byLink}</p>
            <code className="whole">countersign keys link PRINCIPAL</code>
          </>
        )}
      </div>
      <Preferences />
    </main>
  );
}
