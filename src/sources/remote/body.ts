import type { UnderlyingSource } from "node:stream/web";

/**
 * The response with its body passed through `next` as it arrives. `next` is last called with no chunk.
 * `pipeThrough` would do the same with three streams, which cost a gateway a tenth of its time.
 */
export function withBodyMapped(response: Response, next: (chunk?: Uint8Array) => Uint8Array | undefined): Response {
  const reader = response.body?.getReader();
  if (!reader) return response;
  const source: UnderlyingSource<Uint8Array> = {
    async pull(controller): Promise<void> {
      try {
        for (;;) {
          const { done, value } = await reader.read();
          const bytes = next(value);
          if (bytes?.length) controller.enqueue(bytes);
          if (done) return controller.close();
          if (bytes?.length) return;
        }
      } catch (error) {
        reader.cancel(error).catch(() => {});
        throw error;
      }
    },
    cancel: (reason) => reader.cancel(reason),
  };
  return new Response(new ReadableStream(source, { highWaterMark: 0 }), response);
}
