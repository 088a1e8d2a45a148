import { Download } from "lucide-react";
import type { ReactNode } from "react";
import { urlOf } from "../api/client.ts";
import type { FileInfo } from "../api/wire.ts";
import { useFormat, useText } from "../text/index.ts";
import { Plain } from "./values.tsx";

const pictureType = /^image\/(png|jpeg|gif|webp)$/;

/** A result's files. Only pictures that can hold no script are drawn; every file can be downloaded. */
export function Files({ callId, files = [] }: { callId: string; files?: readonly FileInfo[] }): ReactNode {
  const t = useText();
  const format = useFormat();
  if (files.length === 0) return null;
  return (
    <ul className="files" aria-label={t.files.title}>
      {files.map(({ id, name = id, mediaType, bytes }) => {
        const url = urlOf("GET api/calls/:id/files/:file", { id: callId }).replace(/:file$/, encodeURIComponent(id));
        return (
          <li key={id}>
            {pictureType.test(mediaType) && <img src={url} alt={name} loading="lazy" />}
            <p className="row wrap small">
              <a className="row" href={url} download>
                <Download /> <Plain>{name}</Plain>
              </a>
              <span className="faint">{`${mediaType} · ${t.files.size(format.count(bytes))}`}</span>
            </p>
          </li>
        );
      })}
    </ul>
  );
}
