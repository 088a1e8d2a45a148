import { Component, type ReactNode } from "react";
import { useSessionQuery } from "../api/queries.ts";
import { Report } from "../parts/action.tsx";
import { Dialog } from "../parts/dialog.tsx";
import { Failure, Loading } from "../parts/states.tsx";
import { SessionContext } from "./session.ts";
import { Shell } from "./shell.tsx";
import { SignIn } from "./sign-in.tsx";

class Crash extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <main className="centred">
        <Failure error={this.state.error} retry={() => location.reload()} />
      </main>
    );
  }
}

export function App(): ReactNode {
  const { data: session, error, refetch } = useSessionQuery();
  if (!session)
    return <main className="centred">{error ? <Failure error={error} retry={refetch} /> : <Loading />}</main>;
  return (
    <Crash>
      {session.user ? (
        <SessionContext key={session.user.id} value={{ ...session, user: session.user }}>
          <Shell />
        </SessionContext>
      ) : (
        <SignIn {...session} />
      )}
      <Dialog userId={session.user?.id} />
      <Report />
    </Crash>
  );
}
