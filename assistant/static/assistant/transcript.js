// The scrolling transcript. It follows new text only while the reader is at its end.
import { throttled } from "../sayso/shell.js";
import { changeDraft, unmarkDraft } from "./draft.js";

const NEAR_END_PIXELS = 48;
const GAP_MILLISECONDS = 300;
const SLOW_MILLISECONDS = 20_000;
const TICK_MILLISECONDS = 10_000;

export function setUpTranscript(scroller) {
  const { body } = document;
  const start = document.getElementById("transcript-start");
  const toLatest = document.getElementById("to-latest");
  const isAtEnd = () =>
    scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PIXELS;
  const showToLatest = () => (toLatest.hidden = isAtEnd());
  const goToEnd = () => {
    scroller.scrollTop = scroller.scrollHeight;
    showToLatest();
  };

  /** Call before a change. The function that it returns puts the reader back in place. */
  function keepPlace() {
    const { top } = scroller.getBoundingClientRect();
    const rows = [...scroller.querySelectorAll("#transcript > div")];
    const anchor = rows.find((row) => row.getBoundingClientRect().bottom > top);
    const anchorTop = anchor?.getBoundingClientRect().top;
    const selection = getSelection();
    const isSelecting = !selection.isCollapsed && scroller.contains(selection.anchorNode);
    const follows = isAtEnd() && !isSelecting;
    const focused = document.activeElement;
    const card = focused.closest(".action");

    return () => {
      if (follows) goToEnd();
      else if (anchor?.isConnected) scroller.scrollTop += anchor.getBoundingClientRect().top - anchorTop;
      showToLatest();
      // Cancel, Retry and Stop vanish once they have worked.
      if (!focused.checkVisibility()) (card ?? homeOfFocus()).focus({ preventScroll: true });
    };
  }

  function homeOfFocus() {
    return (matchMedia("(pointer: fine)").matches && document.getElementById("message")) || scroller;
  }

  const refresh = throttled(GAP_MILLISECONDS, () => scroller.dispatchEvent(new CustomEvent("live:changed")));

  // Changes to the draft that arrive during a refresh may be newer than what the refresh brings.
  let newerChanges, restorePlace;
  // Otherwise a refresh asks only for what can still change.
  let wantsWhole = false;
  const placeIn = (hash) => hash.match(/^#(entry|call)-([\w-]+)$/);
  let sought = placeIn(location.hash);

  function showSought() {
    const found = sought && document.getElementById(`${sought[1]}-${sought[2]}`);
    if (!found) return;
    sought = null;
    found.scrollIntoView({ block: "center" });
    showToLatest();
  }

  // Says so when an answer is owed and nothing has come of it for a while.
  let slowTimer, progress;
  function watchForSlowness() {
    const slow = document.getElementById("slow");
    const { position, length } = document.getElementById("draft")?.dataset ?? {};
    if (!slow || progress === (progress = `${position} ${length}`)) return;
    clearTimeout(slowTimer);
    slow.hidden = true;
    if (position) slowTimer = setTimeout(() => (slow.hidden = false), SLOW_MILLISECONDS);
  }

  const { conversation } = scroller.dataset;
  body.addEventListener(`live:conversation:${conversation}`, refresh);
  body.addEventListener("live:refresh", () => {
    wantsWhole = true;
    refresh();
  });
  body.addEventListener(`live:draft:${conversation}`, ({ detail }) => {
    const restore = keepPlace();
    newerChanges?.push(detail);
    if (!changeDraft(detail) && !newerChanges) refresh();
    restore();
    watchForSlowness();
  });
  if ("polls" in scroller.dataset) {
    body.addEventListener("live:queue", refresh);
    setInterval(() => document.hidden || refresh(), TICK_MILLISECONDS);
  }

  const onRefresh = (type, listener) =>
    scroller.addEventListener(type, (event) => event.target === scroller && listener(event.detail));
  onRefresh("htmx:configRequest", ({ parameters }) => {
    newerChanges = [];
    // The address may point into an earlier page.
    if (sought) parameters[sought[1]] = sought[2];
    else if (!wantsWhole) parameters.since = document.getElementById("transcript").dataset.since;
    wantsWhole = false;
  });
  onRefresh("htmx:afterRequest", ({ successful }) => {
    newerChanges = undefined;
    wantsWhole ||= !successful;
  });
  onRefresh("htmx:beforeSwap", ({ shouldSwap }) => {
    restorePlace = keepPlace();
    if (shouldSwap) unmarkDraft();
  });
  onRefresh("htmx:afterSwap", () => {
    if (!newerChanges.every(changeDraft)) refresh();
    start.value = Math.min(start.value, document.getElementById("transcript").dataset.start);
    restorePlace();
    showSought();
    watchForSlowness();
  });

  scroller.addEventListener("click", (event) => {
    const earlier = event.target.closest("#earlier");
    if (!earlier) return;
    event.preventDefault();
    start.value = earlier.dataset.start;
    wantsWhole = true;
    htmx.trigger(body, "chat:refresh");
  });
  scroller.addEventListener("click", (event) => {
    const link = event.target.closest(".outcome a");
    if (!link) return;
    event.preventDefault();
    sought = placeIn(link.hash);
    showSought();
    if (sought) refresh();
  });
  toLatest.addEventListener("click", () => {
    goToEnd();
    homeOfFocus().focus();
  });
  body.addEventListener("chat:sent", goToEnd);

  // A growing composer or a phone's keyboard changes the size. That is not the reader scrolling.
  const size = () => `${scroller.clientWidth} ${scroller.clientHeight}`;
  let knownSize;
  scroller.addEventListener("scroll", () => size() === knownSize && showToLatest());
  new ResizeObserver(() => {
    knownSize = size();
    if (toLatest.hidden) goToEnd();
    else showToLatest();
  }).observe(scroller);

  goToEnd();
  showSought();
  watchForSlowness();
}
