import { clientOf } from "../http/server.fixture.ts";

/** Keeps cookies and follows redirects, as a browser does. Like one, it shares cookies between a host's ports. */
export function browser() {
  const jar = new Map();
  const cookie = () => [...jar].map((pair) => pair.join("=")).join("; ");

  async function step(url, form) {
    const body = form && new URLSearchParams(form);
    const response = await fetch(url, {
      method: form ? "POST" : "GET",
      body,
      headers: { cookie: cookie() },
      redirect: "manual",
    });
    for (const [, name, value] of response.headers.getSetCookie().map((line) => line.match(/^(.*?)=([^;]*)/))) {
      if (value) jar.set(name, value);
      else jar.delete(name);
    }
    const location = response.headers.get("location");
    return {
      url: `${url}`,
      text: await response.text(),
      headers: response.headers,
      next: location && new URL(location, url).href,
    };
  }

  /** Stops at the last page, or before an address that matches `stopBefore`. */
  async function visit(url, { form, stopBefore } = {}) {
    let page = await step(url, form);
    while (page.next && !stopBefore?.test(page.next)) page = await step(page.next);
    return page;
  }

  /** What the console's own page can do: it reads the session, and sends its CSRF token from then on. */
  async function page(url) {
    const session = await clientOf(url, { cookie: cookie() }).ok("GET api/session");
    return { session, ...clientOf(url, { cookie: cookie(), "x-csrf-token": session.csrfToken ?? "" }) };
  }

  return { step, visit, page, cookie };
}
