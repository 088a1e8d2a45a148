import type { ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { spellOutInvisible } from "../parts/values.tsx";

function Heading({ children }: { children?: ReactNode }): ReactNode {
  return (
    <p>
      <strong>{children}</strong>
    </p>
  );
}

/** An injected instruction may have chosen any address in an answer, so each is written out, and none is followed. */
const components: Components = {
  a: ({ children, href }) => (
    <>
      {children}
      {href && !href.endsWith(String(children)) && ` (${href})`}
    </>
  ),
  img: ({ alt, src }) => `${alt} (${src})`,
  input: ({ checked }) => (checked ? "☑" : "☐"),
  ...{ h1: Heading, h2: Heading, h3: Heading, h4: Heading, h5: Heading, h6: Heading },
};

type Node = { value?: string; children?: Node[] };

/** It goes by the parsed text, since a character reference can spell an invisible character too. */
function revealInvisible(): (node: Node) => void {
  return function visit(node) {
    if (node.value) node.value = spellOutInvisible(node.value);
    node.children?.forEach(visit);
  };
}

/** A model's answer. HTML in it stays text. */
export function Markdown({ children }: { children: string }): ReactNode {
  return (
    <ReactMarkdown remarkPlugins={[[remarkGfm, { singleTilde: false }], revealInvisible]} components={components}>
      {children}
    </ReactMarkdown>
  );
}
