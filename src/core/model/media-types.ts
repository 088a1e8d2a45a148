const pictureTypes = new Set(["image/png", "image/jpeg", "image/gif", "image/webp"]);

/** The images that every provider reads and every browser draws. Unlike SVG, none can hold a script. */
export function isPicture(mediaType: string): boolean {
  return pictureTypes.has(mediaType);
}
