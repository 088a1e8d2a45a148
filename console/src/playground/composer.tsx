import { ArrowUp, Square } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Runnable } from "../api/wire.ts";
import { useText } from "../text/index.ts";
import { AttachButton, AttachmentNames } from "./attachments.tsx";

export function Composer(props: {
  runnable: Runnable;
  busy: boolean;
  /** Calls `sent` once the message has been taken. Until then the text stays, to be sent again. */
  onSend: (text: string, files: File[], sent: () => void) => void;
  onStop?: () => void;
}): ReactNode {
  const { playground } = useText();
  const [text, setText] = useState("");
  const [files, setFiles] = useState<File[]>([]);
  const takesInput = props.runnable.inputSchema !== undefined;
  const ready = !props.busy && (text.trim() !== "" || files.length > 0);
  function submit(event: { preventDefault(): void }): void {
    event.preventDefault();
    if (!ready) return;
    props.onSend(text.trim(), files, () => {
      setText((current) => (current === text ? "" : current));
      setFiles((current) => current.filter((file) => !files.includes(file)));
    });
  }
  return (
    <>
      <AttachmentNames
        names={files.map(({ name }) => name)}
        onRemove={(position) => setFiles(files.filter((_, index) => index !== position))}
      />
      <form className="composer" onSubmit={submit}>
        <AttachButton onPick={(picked) => setFiles([...files, ...picked])} />
        <textarea
          rows={1}
          value={text}
          className={takesInput ? "mono" : undefined}
          aria-label={takesInput ? playground.input : playground.message}
          placeholder={takesInput ? playground.input : playground.placeholder(props.runnable.name)}
          onChange={(event) => setText(event.target.value)}
          onKeyDown={(event) => {
            // Enter also picks a candidate in a Chinese input method. Safari reports that only as key code 229.
            const composing = event.nativeEvent.isComposing || event.keyCode === 229;
            if (event.key === "Enter" && !event.shiftKey && !composing) submit(event);
          }}
        />
        {props.onStop && (
          <button type="button" className="button icon" aria-label={playground.stop} onClick={props.onStop}>
            <Square />
          </button>
        )}
        {(ready || !props.onStop) && (
          <button type="submit" className="button primary icon" aria-label={playground.send} disabled={!ready}>
            <ArrowUp />
          </button>
        )}
      </form>
    </>
  );
}
