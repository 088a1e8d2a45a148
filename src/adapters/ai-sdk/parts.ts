import type { EncodedFile, PartFormat } from "../../providers/files.ts";
import type { Wire } from "../../providers/reading.ts";

function filePart({ mediaType, base64 }: EncodedFile): Wire {
  return { type: "file", mediaType, data: { type: "data", data: base64 } };
}

/** The parts of a user's message in the AI SDK's provider specification, version 4. */
export const partFormat: PartFormat<Wire> = {
  text: (text) => ({ type: "text", text }),
  image: filePart,
  pdf: (file) => ({ ...filePart(file), filename: file.filename }),
};

export function streamOf<Part>(parts: readonly Part[]): ReadableStream<Part> {
  return new ReadableStream({
    start(controller) {
      for (const part of parts) controller.enqueue(part);
      controller.close();
    },
  });
}
