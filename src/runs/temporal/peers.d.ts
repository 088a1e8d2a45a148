// The little of Temporal's SDK that workflow.ts uses, so that this package compiles without the optional peer.
declare module "@temporalio/workflow" {
  export function proxyActivities<Activities>(options: object): Activities;
  export function defineSignal(name: string): object;
  export function setHandler(signal: object, handler: () => void): void;
  export function condition(isMet: () => boolean, timeoutMs?: number): Promise<boolean>;
  export function continueAsNew(...given: unknown[]): Promise<never>;
  export function workflowInfo(): { continueAsNewSuggested: boolean };
}
