import { type ReactNode, useEffect, useState } from "react";
import type { Session } from "../api/wire.ts";
import { Notice } from "../parts/marks.tsx";
import { useText } from "../text/index.ts";
import { usePlace } from "./route.ts";
import { signInUrl, useSession, wantedHash } from "./session.ts";
import { Preferences } from "./settings.tsx";

/** A sign-in link opens without the page that was wanted, and often in another tab. */
const wantedKey = "countersign.wanted";

function useSignInError(): string | undefined {
  const { errors } = useText().signIn;
  const { path, query } = usePlace();
  const error = path[0] === "sign-in" ? query.get("error") : null;
  return error ? errors[error === "link" || error === "person" ? error : "provider"] : undefined;
}

/** Goes on to the page that was wanted, and says so if a failed sign-in left the earlier one in place. */
export function Arrival(): ReactNode {
  const t = useText();
  const { user } = useSession();
  const [error, setError] = useState(useSignInError());
  useEffect(() => {
    const wanted = wantedHash() ?? localStorage.getItem(wantedKey);
    localStorage.removeItem(wantedKey);
    if (wanted || location.hash.startsWith("#/sign-in")) location.replace(wanted ?? "#/");
  }, []);
  if (!error) return null;
  return (
    <p className="warn">
      {error} {t.signIn.stillAs(user.name)}
      <button type="button" className="button" onClick={() => setError(undefined)}>
        {t.states.close}
      </button>
    </p>
  );
}

export function SignIn({ providers, isDemo }: Session): ReactNode {
  const t = useText();
  const error = useSignInError();
  const wanted = wantedHash();
  useEffect(() => {
    if (wanted) localStorage.setItem(wantedKey, wanted);
  }, [wanted]);
  const url = location.origin + location.pathname.replace(/\/(index\.html)?$/, "");
  return (
    <main className="centred">
      <div className="card sign-in">
        <img src="icon.svg" alt="" width={40} height={40} />
        <h1>{t.signIn.title}</h1>
        {error && <Notice tone="bad" title={error} alert />}
        {providers.map((provider) => (
          <a key={provider.url} className="button primary" href={signInUrl(provider)}>
            {t.signIn.with(provider.label)}
          </a>
        ))}
        {providers.length === 0 && <p className="muted">{isDemo ? t.signIn.inDemo : t.signIn.byLink}</p>}
        {providers.length === 0 && !isDemo && (
          <>
            <code className="whole">npx countersign keys link PRINCIPAL --url {url}</code>
            <p className="faint small">{t.signIn.whereToRun}</p>
          </>
        )}
      </div>
      <Preferences />
    </main>
  );
}
