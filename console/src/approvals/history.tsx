import type { ReactNode } from "react";
import type { ApprovalDetail } from "../api/wire.ts";
import { Notice } from "../parts/marks.tsx";
import { ActLine } from "../parts/standing.tsx";
import { Plain } from "../parts/values.tsx";
import { useFormat, useText } from "../text/index.ts";
import { useName } from "../text/reader.ts";
import { Changes } from "./changes.tsx";

/** What came before this version: a rejection of one like it, and the arguments that an edit replaced. */
export function History({ approval: { rejectedBefore, edited, preview } }: { approval: ApprovalDetail }): ReactNode {
  const { editing } = useText();
  const format = useFormat();
  const nameOf = useName();
  return (
    <>
      {rejectedBefore && (
        <Notice tone="warn" title={editing.rejectedBefore}>
          {rejectedBefore.act && rejectedBefore.by ? (
            <ActLine act={rejectedBefore.act} name={nameOf(rejectedBefore.by)} />
          ) : (
            <time dateTime={rejectedBefore.at}>{format.stamp(rejectedBefore.at)}</time>
          )}
        </Notice>
      )}
      {edited && (
        <section>
          <h3>
            <Plain>{editing.changedBy(nameOf(edited.by))}</Plain>
          </h3>
          <Changes before={edited.before} after={preview.arguments} wording={preview.wording} />
        </section>
      )}
    </>
  );
}
