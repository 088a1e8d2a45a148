import { createHmac, timingSafeEqual } from "node:crypto";

/** Signs with the first secret and verifies with any, so that a secret can be rotated. */
export class Signer {
  secrets: readonly string[] = [];

  sign(...parts: unknown[]): string {
    const [secret] = this.secrets;
    if (secret === undefined) throw new Error("The runtime has not been started.");
    return macOf(secret, parts);
  }

  verifies(mac: unknown, ...parts: unknown[]): boolean {
    const given = Buffer.from(String(mac));
    return this.secrets.some((secret) => {
      const expected = Buffer.from(macOf(secret, parts));
      return expected.length === given.length && timingSafeEqual(expected, given);
    });
  }
}

function macOf(secret: string, parts: unknown[]): string {
  return createHmac("sha256", secret).update(JSON.stringify(parts)).digest("base64url");
}
