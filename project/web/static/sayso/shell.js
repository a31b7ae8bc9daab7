// What every page does: toasts, dialogs, the theme, and htmx's failures.
import "./morph.js";
import "./news.js";

const TOAST_MILLISECONDS = 6000;
const REREAD_MILLISECONDS = 500;
const FORM_STATUSES = [409, 422, 429];
const { body } = document;
const inWidget = "inWidget" in body.dataset;
const toasts = document.getElementById("toasts");

/** Show a passing message. An error stays until it is dismissed. */
export function toast(text, level = "error") {
  const made = document.getElementById(`toast-${level}`).content.firstElementChild.cloneNode(true);
  made.querySelector("p").textContent = text;
  [...toasts.children].find((shown) => shown.isEqualNode(made))?.remove();
  toasts.append(made);
  expire(made);
}

/** What shows the server whose request this is. In the widget's frame, that is never a cookie. */
export function requestHeaders() {
  // From the cookie, since signing in again in another tab outdates the token in this page.
  return inWidget ? window.widget.headers() : { "X-CSRFToken": document.cookie.match(/\bcsrftoken=(\w+)/)?.[1] ?? "" };
}

export function goToSignIn() {
  if (inWidget) return window.widget.goToSignIn();
  const next = location.pathname + location.search;
  location.assign(`${body.dataset.signInUrl}?${new URLSearchParams({ next })}`);
}

/** Why a request failed: the view's own words if it sent plain text. */
export function failure(xhr) {
  if (!xhr.status) return toasts.dataset.unreachable;
  return hasType(xhr, "text/plain") && ![500, 502, 504].includes(xhr.status) ? xhr.responseText : toasts.dataset.failed;
}

/** Runs `work` at once, then at most once for each gap, and never drops the last call. */
export function throttled(gap, work) {
  let isResting = false, isOwed = false;
  return function call() {
    isOwed = isResting;
    if (isResting) return;
    isResting = true;
    work();
    setTimeout(() => {
      isResting = false;
      if (isOwed) call();
    }, gap);
  };
}

function hasType(xhr, type) {
  return xhr.getResponseHeader("Content-Type")?.startsWith(type);
}

function expire(shown) {
  if (!shown.matches(".tone-error")) setTimeout(() => shown.remove(), TOAST_MILLISECONDS);
}

function showTheme() {
  for (const button of document.querySelectorAll("[data-set-theme]")) {
    button.ariaPressed = button.dataset.setTheme === document.documentElement.dataset.theme;
  }
}

body.addEventListener("click", ({ target }) => {
  const data = target.closest("button")?.dataset ?? {};
  if ("openDialog" in data) document.getElementById(data.openDialog).showModal();
  if ("closeDialog" in data) target.closest("dialog").close();
  if ("dismiss" in data) target.closest(".toast").remove();
  if ("setTheme" in data) {
    document.documentElement.dataset.theme = data.setTheme;
    localStorage.setItem("theme", data.setTheme);
    showTheme();
  }
});

body.addEventListener("htmx:configRequest", ({ detail }) => {
  Object.assign(detail.headers, requestHeaders());
  detail.formData.delete("csrfmiddlewaretoken");
});

body.addEventListener("htmx:beforeOnLoad", (event) => {
  if (new URL(event.detail.xhr.responseURL).pathname === body.dataset.signInUrl) {
    event.preventDefault();
    goToSignIn();
  }
});

body.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (FORM_STATUSES.includes(detail.xhr.status) && hasType(detail.xhr, "text/html")) {
    Object.assign(detail, { shouldSwap: true, isError: false });
  }
});

body.addEventListener("htmx:responseError", ({ detail }) => {
  // What the page shows has been erased, or is no longer the reader's to see.
  const isGone = detail.xhr.status === 404 && detail.requestConfig.verb === "get";
  if (isGone && !inWidget) location.reload();
  else toast(failure(detail.xhr));
});
body.addEventListener("htmx:sendError", ({ detail }) => {
  // The offline mark speaks for refreshes that nobody asked for.
  if (!detail.requestConfig.triggeringEvent?.type.startsWith("live:")) toast(failure(detail.xhr));
});

// A view raises this with django-htmx's `trigger_client_event`.
body.addEventListener("toast", ({ detail }) => toast(detail.text, detail.level ?? "success"));

// On a phone a row of links may scroll, most often in a language with long words.
for (const link of document.querySelectorAll(":is(.topbar, .tabs) a[aria-current]")) {
  const row = link.closest("nav");
  const hidden = row && link.getBoundingClientRect().right - row.getBoundingClientRect().right;
  if (hidden > 0) row.scrollLeft = hidden + link.offsetHeight;
}

// For the server, which writes every time on a page.
const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
if (!inWidget) document.cookie = `time_zone=${timeZone}; path=/; samesite=lax`;

[...toasts.children].forEach(expire);
// Screen readers pass over what a live region holds from the start, so write it again.
for (const line of toasts.querySelectorAll("p")) {
  setTimeout(() => line.replaceChildren(line.textContent), REREAD_MILLISECONDS);
}
showTheme();
