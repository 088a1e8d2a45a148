import { Paperclip, X } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { Plain } from "../parts/values.tsx";
import { useText } from "../text/index.ts";

export interface EncodedAttachment {
  /** A data URL. */
  data: string;
  mediaType: string;
  name: string;
}

export function encodeAttachment(file: File): Promise<EncodedAttachment> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    const mediaType = file.type || "application/octet-stream";
    reader.onload = () => resolve({ data: reader.result as string, mediaType, name: file.name });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

export function AttachButton({ onPick }: { onPick: (files: File[]) => void }): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          onPick([...(target.files ?? [])]);
          // Otherwise picking the same file again would fire no event.
          target.value = "";
        }}
      />
      <button
        type="button"
        className="button icon"
        aria-label={useText().files.attach}
        onClick={() => picker.current?.click()}
      >
        <Paperclip />
      </button>
    </>
  );
}

export function AttachmentNames(props: { names: readonly string[]; onRemove?: (position: number) => void }): ReactNode {
  const { files } = useText();
  const { names, onRemove } = props;
  if (names.length === 0) return null;
  return (
    <ul className="attachments row wrap small" aria-label={files.attached}>
      {Object.entries(names).map(([position, name]) => (
        <li key={position} className="row">
          <Paperclip /> <Plain>{name}</Plain>
          {onRemove && (
            <button
              type="button"
              className="button icon"
              aria-label={files.remove(name)}
              onClick={() => onRemove(Number(position))}
            >
              <X />
            </button>
          )}
        </li>
      ))}
    </ul>
  );
}
