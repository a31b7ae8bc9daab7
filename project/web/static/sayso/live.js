// One stream for the page. Its events reach <body> as `live:NAME` and, if they carry an id,
// also as `live:NAME:ID`. It is read with fetch, since EventSource can send no header.
import { goToSignIn, requestHeaders } from "./shell.js";

const { body } = document;
const RETRY_MILLISECONDS = 1000;
// The server ends each stream after a while; only a longer gap means that we are offline.
const GRACE_MILLISECONDS = 3000;
const offline = document.getElementById("offline");
let connection, offlineTimer, retryTimer;

async function connect() {
  disconnect();
  // A browser has six connections to a host, for all of its tabs together.
  if (document.hidden) return;
  const { signal } = (connection = new AbortController());
  const response = await fetch(body.dataset.liveUrl, { headers: requestHeaders(), cache: "no-store", signal }).catch(() => null);
  if (response?.status === 204) return goToSignIn();
  if (response?.ok) {
    offlineTimer = clearTimeout(offlineTimer);
    offline.hidden = true;
    await read(response.body).catch(() => {});
  }
  if (signal.aborted) return;
  offlineTimer ??= setTimeout(() => (offline.hidden = false), GRACE_MILLISECONDS);
  retryTimer = setTimeout(connect, response && !response.ok ? GRACE_MILLISECONDS : RETRY_MILLISECONDS);
}

function disconnect() {
  connection?.abort();
  clearTimeout(retryTimer);
}

async function read(stream) {
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const events = (rest + chunk.value).split("\n\n");
    rest = events.pop();
    events.forEach(relay);
  }
}

function relay(event) {
  const [, type, data] = event.match(/^event: (.*)\ndata: (.*)/m) ?? [];
  if (!type) return;
  const detail = JSON.parse(data);
  body.dispatchEvent(new CustomEvent(`live:${type}`, { detail }));
  if (detail.id) body.dispatchEvent(new CustomEvent(`live:${type}:${detail.id}`, { detail }));
}

document.addEventListener("visibilitychange", connect);
addEventListener("pagehide", disconnect);
addEventListener("pageshow", ({ persisted }) => persisted && connect());
// Once the page's other scripts are listening.
addEventListener("DOMContentLoaded", connect);
