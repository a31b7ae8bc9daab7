// Runs in the team's own page, with `site` from views.py. It keeps all that the chat remembers,
// since a frame from another site may have no storage.
const { origin } = new URL(document.currentScript.src);
const HEADER = "Sayso-Widget";
const KEY = `sayso:${origin}`;
const POLL_MILLISECONDS = 15_000;
const PHONE = "(max-width: 480px), (max-height: 480px)";

const STYLE = `
:host { all: initial; }
button, dialog { position: fixed; z-index: 2147483000; inset: auto 20px 20px auto; margin: 0; padding: 0; border: 0; }
button {
  display: grid; place-items: center; width: 56px; height: 56px; border-radius: 50%; cursor: pointer;
  background: oklch(from ${site.colour} min(l, 0.52) c h); color: #fff; box-shadow: 0 4px 16px #0004;
}
button:focus-visible { outline: 2px solid #fff; box-shadow: 0 0 0 5px #17181d; }
button.unread::after {
  content: ""; position: absolute; top: 0; right: 0; width: 12px; height: 12px;
  border: 2px solid #fff; border-radius: 50%; background: #d92d20;
}
svg { width: 28px; fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linejoin: round; }
dialog {
  bottom: 88px; width: 400px; height: min(660px, 100dvh - 108px); max-width: none; max-height: none; overflow: hidden;
  border-radius: 16px; background: Canvas; color-scheme: light dark; box-shadow: 0 0 0 1px #8883, 0 12px 40px #0004;
}
iframe { display: block; width: 100%; height: 100%; border: 0; }
@media ${PHONE} { dialog { inset: 0; width: 100%; height: 100dvh; border-radius: 0; } }
@media print { button, dialog { display: none; } }`;

function make(tag, attributes, ...children) {
  const made = document.createElementNS(`http://www.w3.org/${/svg|path/.test(tag) ? "2000/svg" : "1999/xhtml"}`, tag);
  for (const name in attributes) made.setAttribute(name, attributes[name]);
  made.append(...children);
  return made;
}

function namedBy(token) {
  try {
    const { sub, email } = JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
    return JSON.stringify([sub, email]);
  } catch {
    // The server says what is wrong with it.
    return "";
  }
}

function start() {
  const bubble = make("path", { d: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-6l-5 4v-4H6a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z" });
  const launcher = make("button", { "aria-haspopup": "dialog", "aria-expanded": false }, make("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, bubble));
  const panel = make("dialog", { "aria-label": site.label });
  const holder = make("sayso-chat", { lang: site.language });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);
  holder.attachShadow({ mode: "open" }).adoptedStyleSheets = [sheet];
  holder.shadowRoot.append(launcher, panel);
  const attached = new Promise((resolve) => (document.body ? resolve() : addEventListener("DOMContentLoaded", resolve)))
    .then(() => document.body.append(holder));

  let frame, unread, takesFocus;
  // Signing in and out happen in the order asked, and the frame waits for them.
  let pending = Promise.resolve();
  // Goes up when the person changes, so that a late answer about the last one is dropped.
  let era = 0;

  // { credential, until, who, account, follows, page, chat, unsent }, shared by the site's tabs.
  // `who` is whom the site has named, and `account` whom the chat last showed.
  function recall() {
    const state = JSON.parse(localStorage.getItem(KEY)) ?? {};
    if (!(state.until < Date.now())) return state;
    localStorage.removeItem(KEY);
    return {};
  }
  function keep(changes) {
    const until = Date.now() + site.lifetime;
    // Unsent text outlives the credential, to be there once they have signed in again.
    const isRenewed = changes.credential || changes.unsent;
    localStorage.setItem(KEY, JSON.stringify({ until, ...recall(), ...changes, ...(isRenewed && { until }) }));
  }

  function mark(page) {
    unread = page;
    launcher.classList.toggle("unread", Boolean(page));
    launcher.setAttribute("aria-label", page ? site.unreadLabel : site.label);
  }

  async function ask(path, credential, options) {
    const headers = { [HEADER]: credential ?? "none" };
    const response = await fetch(`${origin}/widget/${path}/`, { headers, credentials: "omit", ...options });
    const answer = await response.json();
    if (!response.ok) throw new Error(`Sayso: ${answer.detail}`);
    return { ...answer, credential: response.headers.get(HEADER) };
  }

  async function poll() {
    const { credential, follows } = recall();
    if (!credential || !follows || panel.open || document.hidden) return;
    const news = await ask("news", credential).catch(() => null);
    if (!news || panel.open || credential !== recall().credential) return;
    keep({ follows: news.follows });
    mark(news.unread);
  }

  // A closed panel has no frame, so nothing in it counts as read.
  function load() {
    frame = panel.open && make("iframe", { title: site.label, src: `${origin}/widget/?${new URLSearchParams({ origin: location.origin })}` });
    panel.replaceChildren(frame || "");
  }

  async function open({ isRestored } = {}) {
    await attached;
    if (panel.open) return;
    if (unread) keep({ page: unread });
    mark();
    takesFocus = !isRestored;
    if (matchMedia(PHONE).matches) panel.showModal();
    else panel.open = true;
    launcher.ariaExpanded = true;
    sessionStorage.setItem(KEY, "open");
    load();
    if (takesFocus) frame.focus();
  }

  function close() {
    if (!frame) return;
    const hadFocus = document.activeElement === holder;
    panel.close();
    launcher.ariaExpanded = false;
    sessionStorage.removeItem(KEY);
    load();
    if (hadFocus) launcher.focus();
  }

  function inTurn(task) {
    const done = pending.then(task);
    pending = done.catch(() => {});
    return done;
  }

  // At once, and kept alive: the page is usually about to be left.
  async function signOut() {
    const { credential } = recall();
    era++;
    localStorage.removeItem(KEY);
    mark();
    load();
    if (credential) await ask("sign-out", credential, { method: "POST", keepalive: true });
  }

  async function identify(token) {
    const who = namedBy(token);
    if ((recall().who ?? who) !== who) signOut().catch(console.error);
    const askedIn = era;
    return inTurn(async () => {
      const before = recall();
      const options = { method: "POST", body: new URLSearchParams({ token }) };
      const news = await ask("identify", before.credential, options).catch((error) => {
        // Whoever was here before must not be shown to the person whom the site has now named.
        if (before.who !== who && askedIn === era) signOut().catch(console.error);
        throw error;
      });
      const { credential, follows } = news;
      if (askedIn !== era) return void (credential && ask("sign-out", credential, { method: "POST" }));
      keep({ who, follows, ...(credential && { credential }) });
      if (credential) {
        // Never the page where they were asked to sign in.
        keep(before.who === who ? { page: before.chat } : { page: "/", chat: "/", unsent: {} });
        load();
      }
      if (!panel.open) mark(news.unread);
    });
  }

  addEventListener("message", async ({ origin: from, source, data }) => {
    if (from !== origin || !frame || source !== frame.contentWindow) return;
    const { account, unsent } = recall();
    if (data.keep) keep(data.keep);
    // Added to what other tabs have kept.
    if (data.unsent) keep({ unsent: { ...unsent, ...data.unsent } });
    if ("account" in data) keep({ account: data.account, ...(account && account !== data.account && { unsent: {} }) });
    if (data.close) close();
    if (data.signOut) signOut();
    if (data.ready) {
      await pending;
      source.postMessage({ ...recall(), takesFocus }, origin);
      takesFocus = document.activeElement === holder;
    }
    if (data.moves) takesFocus = true;
  });
  // Another tab has signed in or out.
  addEventListener("storage", ({ key, oldValue, newValue }) => {
    if (key !== KEY || JSON.parse(oldValue)?.credential === JSON.parse(newValue)?.credential) return;
    mark();
    load();
  });
  // Back from the browser's cache, the page may show someone who has since signed out.
  addEventListener("pagehide", () => panel.replaceChildren());
  addEventListener("pageshow", ({ persisted }) => persisted && load());
  launcher.addEventListener("click", () => (panel.open ? close() : open()));
  panel.addEventListener("cancel", close);
  document.addEventListener("visibilitychange", poll);
  setInterval(poll, POLL_MILLISECONDS);

  mark();
  // On a phone it would cover the page that was asked for.
  if (sessionStorage.getItem(KEY) && !matchMedia(PHONE).matches) open({ isRestored: true });
  else poll();
  return { open: () => open(), close, identify, signOut };
}

if (site.origins.includes(location.origin)) window.Sayso ??= start();
else console.error(`Sayso: ${location.origin} is not in SAYSO_WIDGET_ORIGINS.`);
