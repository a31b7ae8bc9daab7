// Raises `live:queue-changed` on <body>, so seldom that a busy queue costs each page a steady amount.
import { throttled } from "../sayso/shell.js";

const GAP_MILLISECONDS = 1000;
// Times go stale, and a tab in the background has no stream.
const POLL_MILLISECONDS = 20_000;
const { body } = document;
const changed = throttled(GAP_MILLISECONDS, () => body.dispatchEvent(new CustomEvent("live:queue-changed")));

body.addEventListener("live:queue", changed);
body.addEventListener("live:refresh", changed);
setInterval(changed, POLL_MILLISECONDS);
