/** The kind of the record that a store's first start leaves, wrapped by its secret. */
export const dataKeyKind = "data-key";

export const ifSecretIsLost = "If it is lost for good, see `countersign secret reset --help`.";

export const unknownSecretMessage = `The secret is not one that this store is used with. Set COUNTERSIGN_SECRET, or "secret", to the store's own. ${ifSecretIsLost}`;

export function missingSecretMessage(file: string): string {
  return `The secret file ${file} is missing, and this store has been used with a secret. Put the file back, or set COUNTERSIGN_SECRET, or "secret", to the store's own. ${ifSecretIsLost}`;
}
