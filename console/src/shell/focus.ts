/**
 * A decision usually removes the button that made it, and the browser then sends the keyboard back to the top of the
 * page. This moves it to the nearest part around that button which is still there and has a `tabindex`.
 */
export function keepFocusNearby(): void {
  let trail: HTMLElement[] = [];
  document.addEventListener("focusin", (event) => {
    const path = event.composedPath().filter((each) => each instanceof HTMLElement);
    if (!path.some((each) => each instanceof HTMLDialogElement)) trail = path;
  });
  new MutationObserver(() => {
    if (document.activeElement !== document.body || trail[0]?.isConnected !== false) return;
    trail.find((each) => each.isConnected && each.hasAttribute("tabindex"))?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}
