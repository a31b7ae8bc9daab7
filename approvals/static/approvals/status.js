// Raises `live:queue-changed` on <body>: at once, then at most once a second, and never
// dropping the last change. A busy queue thus costs each open page a steady amount.
const GAP_MILLISECONDS = 1000;
// Times go stale, and a tab in the background has no stream.
const POLL_MILLISECONDS = 20_000;
const { body } = document;
let isResting = false, isOwed = false;

function changed() {
  isOwed = isResting;
  if (isResting) return;
  isResting = true;
  body.dispatchEvent(new CustomEvent("live:queue-changed"));
  setTimeout(() => {
    isResting = false;
    if (isOwed) changed();
  }, GAP_MILLISECONDS);
}

body.addEventListener("live:queue", changed);
body.addEventListener("live:refresh", changed);
setInterval(changed, POLL_MILLISECONDS);
