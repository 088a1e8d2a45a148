import { type ReactNode, useState } from "react";

const suggestions = [
  "Refund ¥40 for a chipped cup and ¥25 for late delivery on order 1001",
  "Refund ¥420 for a broken lid on order 1002",
  "Refund ¥2600 for a leak on order 1003",
  "Repay ¥23 of postage on order 1001",
];

interface ComposerProps {
  isBusy: boolean;
  send(message: { text: string; files?: FileList }): Promise<void>;
  /** More buttons. */
  children: ReactNode;
}

export function Composer({ isBusy, send, children }: ComposerProps): ReactNode {
  const [text, setText] = useState("");

  function submit(form: HTMLFormElement): void {
    // Resetting the form empties the input's own list, which may not have been read by then.
    const chosen = new DataTransfer();
    for (const file of (form.elements.namedItem("photo") as HTMLInputElement).files ?? []) chosen.items.add(file);
    void send({ text, files: chosen.files });
    form.reset();
    setText("");
  }

  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        submit(event.currentTarget);
      }}
    >
      <div>
        <input
          type="text"
          aria-label="Message"
          value={text}
          required
          onChange={({ target }) => setText(target.value)}
        />
        <button type="submit" disabled={isBusy}>
          Send
        </button>
        {children}
      </div>
      <div>
        <label>
          Photograph <input type="file" name="photo" accept="image/*" />
        </label>
        <a href="/receipt.png" download>
          Sample receipt
        </a>
      </div>
      <div className="suggestions">
        {suggestions.map((suggestion) => (
          <button key={suggestion} type="button" onClick={() => setText(suggestion)}>
            {suggestion}
          </button>
        ))}
      </div>
    </form>
  );
}
