// Fills the frame with one of the chat's pages, fetched with the credential that the loader holds.
// Going to another page starts the frame afresh, which adds nothing to the browser's history.
const HEADER = "Sayso-Widget";
const { host, signIn } = document.body.dataset;
const tell = (message) => parent.postMessage(message, host);

const state = await new Promise((resolve) => {
  addEventListener("message", ({ origin, source, data }) => origin === host && source === parent && resolve(data));
  tell({ ready: true });
});

function keep(changes) {
  Object.assign(state, changes);
  tell({ keep: changes });
}

const widget = (window.widget = {
  page: new URL(state.page ?? "/", location.origin),
  lastChat: state.chat ?? "/",
  takesFocus: state.takesFocus,
  tell,
  headers: () => ({
    [HEADER]: state.credential ?? "none",
    "Sayso-Time-Zone": Intl.DateTimeFormat().resolvedOptions().timeZone,
  }),
  go(address) {
    const { pathname, search, hash } = new URL(address, widget.page);
    tell({ keep: { page: pathname + search + hash }, moves: document.hasFocus() });
    location.reload();
  },
  goToSignIn: () => widget.go(`${signIn}?${new URLSearchParams({ next: widget.page.pathname })}`),
  /** Takes a new credential from a response. Gives true if the response leads to another page. */
  follow(header, status) {
    if (header(HEADER)) keep({ credential: header(HEADER), who: null });
    if (status === 401) widget.goToSignIn();
    else if (header("HX-Redirect")) widget.go(header("HX-Redirect"));
    else return false;
    return true;
  },
  async fetch(address, options) {
    const response = await fetch(address, { headers: widget.headers(), mode: "same-origin", ...options });
    return widget.follow((name) => response.headers.get(name), response.status) ? null : response;
  },
});

// Unsent text is kept by the loader too, so that signing out clears it.
Object.defineProperty(window, "sessionStorage", {
  value: {
    getItem: (key) => state.unsent?.[key] ?? null,
    setItem: (key, value) => key.startsWith("unsent:") && tell({ unsent: { [key]: value } }),
    // Only htmx calls it, for keys that are not kept.
    removeItem() {},
  },
});

async function show() {
  const response = await widget.fetch(widget.page);
  if (!response) return;
  if (!response.ok || !response.headers.get("Content-Type").startsWith("text/html")) {
    if (response.status >= 500 || widget.page.pathname === "/") throw new Error(response.statusText);
    return widget.go("/");
  }
  if (widget.page.pathname.startsWith("/conversations/")) keep({ follows: true, chat: widget.page.pathname });
  else if (widget.page.pathname === "/") keep({ chat: "/" });
  // The composer takes the focus unless the address points somewhere.
  history.replaceState(null, "", location.search + (widget.page.hash || (state.takesFocus ? "" : "#-")));
  const page = await response.text();
  document.open();
  document.write(page);
  document.close();
}

await show().catch(() => {
  document.querySelector("main").hidden = false;
  document.getElementById("retry").onclick = () => location.reload();
  document.getElementById("close").onclick = () => tell({ close: true });
});
