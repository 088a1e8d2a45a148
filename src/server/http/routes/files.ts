import { type FileData, isPicture } from "../../../core/model/file.ts";
import { found } from "../problem.ts";
import { type Route, route, storedId } from "../route.ts";

/** RFC 8187, with no character that could end the header or name a folder. */
function encodedName({ name, id }: FileData): string {
  const plain = (name ?? id).replace(/[\p{C}/\\]/gu, "_");
  return encodeURIComponent(plain).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** A third party may have written the file, and it is served from the console's origin, so no browser may run it. */
function fileResponse(file: FileData): Response {
  const isInert = isPicture(file.mediaType) || file.mediaType === "application/pdf";
  return new Response(file.data as Uint8Array<ArrayBuffer>, {
    headers: {
      "content-type": isInert ? file.mediaType : "application/octet-stream",
      "content-disposition": `${isPicture(file.mediaType) ? "inline" : "attachment"}; filename*=UTF-8''${encodedName(file)}`,
      "content-security-policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
      "cross-origin-resource-policy": "same-origin",
    },
  });
}

export const fileRoute: Route = route(
  {
    name: "getFile",
    method: "GET",
    path: "/api/calls/:id/files/:file",
    summary: "The content of one of the files in a call's result.",
    produces: "application/octet-stream",
  },
  async ({ visitor, id, params }) => {
    const files = storedId.safeParse(id).success ? await visitor.actor.files(id) : [];
    return fileResponse(
      found(
        files.find((file) => file.id === params.file),
        "file",
      ),
    );
  },
);
