// The scrolling transcript. It follows new text only while the reader is at its end.
import { morphChildren } from "../sayso/morph.js";

const NEAR_END_PIXELS = 48;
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

  function showDraft(html) {
    const draft = scroller.querySelector("#draft > .prose");
    if (!draft) return;
    const wanted = document.createElement("template");
    wanted.innerHTML = html; // The server has sanitised it.
    morphChildren(draft, wanted.content);
  }

  // A draft that arrives during a refresh may be newer than the one that the refresh brings.
  let newerDraft, restorePlace;
  let sought = location.hash.match(/^#(entry|call)-([\w-]+)$/);

  function showSought() {
    const found = sought && document.getElementById(`${sought[1]}-${sought[2]}`);
    if (!found) return;
    sought = null;
    found.scrollIntoView({ block: "center" });
    showToLatest();
  }

  body.addEventListener(`live:draft:${scroller.dataset.conversation}`, ({ detail }) => {
    const restore = keepPlace();
    showDraft((newerDraft = detail.html));
    restore();
  });

  const onRefresh = (type, listener) =>
    scroller.addEventListener(type, (event) => event.target === scroller && listener(event.detail));
  onRefresh("htmx:configRequest", ({ parameters }) => {
    newerDraft = undefined;
    // The address may point into an earlier page.
    if (sought) parameters[sought[1]] = sought[2];
  });
  onRefresh("htmx:beforeSwap", () => (restorePlace = keepPlace()));
  onRefresh("htmx:afterSwap", () => {
    if (newerDraft !== undefined) showDraft(newerDraft);
    start.value = Math.min(start.value, document.getElementById("transcript").dataset.start);
    restorePlace();
    showSought();
  });

  scroller.addEventListener("click", (event) => {
    const earlier = event.target.closest("#earlier");
    if (!earlier) return;
    event.preventDefault();
    start.value = earlier.dataset.start;
    htmx.trigger(body, "chat:refresh");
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
  setInterval(() => document.hidden || htmx.trigger(body, "live:tick"), TICK_MILLISECONDS);

  goToEnd();
  showSought();
}
