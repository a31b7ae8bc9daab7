// One stream for the page. Its events reach <body> as `live:NAME` and, if they carry an id,
// also as `live:NAME:ID`.
import { goToSignIn } from "./shell.js";

const { body } = document;
const EVENTS = ["refresh", "conversation", "draft", "queue", "model", "tickets", "upload", "progress"];
// The server ends each stream after a while; only a longer gap means that we are offline.
const GRACE_MILLISECONDS = 3000;
const offline = document.getElementById("offline");
let source, offlineTimer, retryTimer;

function connect() {
  disconnect();
  // A browser has six connections to a host, for all of its tabs together.
  if (document.hidden) return;
  source = new EventSource(body.dataset.liveUrl);
  for (const name of EVENTS) source.addEventListener(name, relay);
  source.onopen = () => {
    offlineTimer = clearTimeout(offlineTimer);
    offline.hidden = true;
  };
  source.onerror = () => {
    offlineTimer ??= setTimeout(() => (offline.hidden = false), GRACE_MILLISECONDS);
    if (source.readyState === EventSource.CLOSED) recover();
  };
}

function disconnect() {
  source?.close();
  clearTimeout(retryTimer);
}

function relay({ type, data }) {
  const detail = JSON.parse(data);
  body.dispatchEvent(new CustomEvent(`live:${type}`, { detail }));
  if (detail.id) body.dispatchEvent(new CustomEvent(`live:${type}:${detail.id}`, { detail }));
}

// The browser has given up, and does not say whether the session or the server has gone.
async function recover() {
  const response = await fetch(body.dataset.liveUrl).catch(() => null);
  response?.body?.cancel();
  if (response?.status === 204) goToSignIn();
  else retryTimer = setTimeout(connect, GRACE_MILLISECONDS);
}

document.addEventListener("visibilitychange", connect);
addEventListener("pagehide", disconnect);
addEventListener("pageshow", connect);
