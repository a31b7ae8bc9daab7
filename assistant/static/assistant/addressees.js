// Whom the composer addresses. Beside the assistant, the transcript offers each `data-addressee`,
// and the one who wrote last leads. An address is where to post; the assistant's is empty.

export function setUpAddressees(form, { remembered, onChange }) {
  const { body } = document;
  const { text } = form.elements;
  const group = form.querySelector(".addressees");
  const readers = document.getElementById("readers");
  const assistant = group.querySelector("button");
  assistant.dataset.note = readers.textContent;
  // `news` changes when somebody new leads, or whoever leads has written again. `heeded` is
  // what it was when the box last turned to somebody.
  const state = { address: "", heeded: undefined, ...remembered };
  let news, isHandingOver = false;

  const buttons = () => [...group.querySelectorAll("button")];
  const buttonFor = (address) => buttons().find((button) => button.dataset.address === address);

  function choose(address) {
    const chosen = buttonFor(address);
    const isChange = address !== state.address;
    state.address = address;
    for (const button of buttons()) button.ariaPressed = button === chosen;
    text.placeholder = chosen.dataset.prompt;
    if (readers.textContent !== chosen.dataset.note) readers.textContent = chosen.dataset.note;
    form.toggleAttribute("data-to-person", Boolean(address));
    onChange(state, isChange);
  }

  function update() {
    const offered = [...document.querySelectorAll("[data-addressee]")].map((offer) => offer.dataset);
    for (const button of buttons().slice(1)) {
      if (!offered.some(({ addressee }) => addressee === button.dataset.address)) button.remove();
    }
    for (const { addressee, name, prompt, note } of offered) {
      const button = buttonFor(addressee) ?? group.appendChild(assistant.cloneNode());
      Object.assign(button.dataset, { address: addressee, prompt, note });
      button.textContent = name;
    }
    const { addressee: leader = "", wroteAt } = offered.sort((a, b) => a.wroteAt - b.wroteAt).at(-1) ?? {};
    news = `${leader} ${wroteAt}`;
    const hasText = Boolean(text.value.trim() || form.querySelector(".chosen li"));
    const isGone = !buttonFor(state.address);
    // Words that are being written never change hands unasked and unremarked, so news waits.
    const follows = isGone || !state.heeded || (state.heeded !== news && !hasText);
    if (isGone && hasText && !form.matches(".htmx-request")) {
      form.dispatchEvent(new CustomEvent("chat:warn", { detail: form.dataset.gone }));
    }
    if (follows) state.heeded = news;
    choose(follows ? leader : state.address);
    const handover = isHandingOver && offered.find((offer) => "isHandover" in offer);
    if (handover) {
      isHandingOver = false;
      pick(handover.addressee);
    }
  }

  function pick(address) {
    state.heeded = news;
    choose(address);
    text.focus();
  }

  body.addEventListener("click", ({ target }) => {
    const address = target.closest("button[data-address]")?.dataset.address;
    if (buttonFor(address)) pick(address);
  });
  body.addEventListener("htmx:afterRequest", ({ target, detail }) => {
    isHandingOver ||= detail.successful && target.matches("[data-readdresses]");
  });
  body.addEventListener("htmx:afterSwap", ({ target }) => target.id === "scroller" && update());
  update();
}
