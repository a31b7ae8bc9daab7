// A form's photos and PDFs. Each is uploaded once it is chosen, and the form then posts its id.
import { failure, goToSignIn, requestHeaders } from "../sayso/shell.js";
import { isStored } from "./sending.js";

/** `onChange` gets the uploaded files, to be `remembered`. Gives a function that counts them. */
export function setUpFiles(form, { remembered = [], onChange }) {
  const list = form.querySelector(".chosen");
  if (!list) return () => 0;
  const { dataset } = list;
  const picker = form.querySelector("[type=file]");
  const button = form.querySelector("[data-attach]");
  const alert = form.querySelector(".refused");
  const files = new Set();
  const naming = (text, { name }) => text.replace("{}", () => name);
  const stored = () => [...files].flatMap((file) => file.stored ?? []);
  let queue = Promise.resolve();
  let isSendWanted = false;

  function add(name) {
    const row = list.appendChild(list.nextElementSibling.content.firstElementChild.cloneNode(true));
    const file = { name, row };
    row.querySelector("bdi").textContent = name;
    row.lastChild.ariaLabel = naming(dataset.remove, file);
    row.lastChild.onclick = () => {
      isSendWanted = false;
      remove(file);
      button.focus();
    };
    files.add(file);
    return file;
  }

  function remove(file) {
    files.delete(file);
    file.xhr?.abort();
    file.row.remove();
    if (file.stored) onChange(stored());
  }

  function show(file, { id, name, preview }) {
    const make = (tag, fields) => Object.assign(document.createElement(tag), fields);
    file.stored = { id, name, preview };
    file.row.querySelector("progress").replaceWith(make("input", { type: "hidden", name: "attachments", value: id }));
    if (!preview) return;
    const image = make("img", { alt: "", src: preview });
    image.dataset.file = "";
    file.row.firstChild.replaceWith(image);
  }

  function refuse(text) {
    isSendWanted = false;
    alert.append(`${text} `);
    alert.hidden = false;
  }

  function clearRefusals() {
    alert.replaceChildren();
    alert.hidden = true;
  }

  async function upload(file, content) {
    if (!files.has(file)) return;
    const xhr = (file.xhr = new XMLHttpRequest());
    const body = new FormData();
    body.append("file", content);
    xhr.open("POST", dataset.upload);
    for (const header of Object.entries(requestHeaders())) xhr.setRequestHeader(...header);
    const bar = file.row.querySelector("progress");
    xhr.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
    // The server has still to read it.
    xhr.upload.onload = () => bar.removeAttribute("value");
    await new Promise((resolve) => {
      xhr.onloadend = resolve;
      xhr.send(body);
    });
    if (!files.has(file)) return;
    if (xhr.status === 201) {
      show(file, JSON.parse(xhr.responseText));
      onChange(stored());
      if (isSendWanted) form.requestSubmit();
      return;
    }
    if (xhr.status && new URL(xhr.responseURL).pathname === document.body.dataset.signInUrl) return goToSignIn();
    const why = failure(xhr);
    remove(file);
    refuse(why.includes(file.name) ? why : `${file.name}: ${why}`);
  }

  function choose(chosen) {
    clearRefusals();
    for (const content of chosen) {
      if (content.size > dataset.bytes) refuse(naming(dataset.tooLarge, content));
      else if (files.size >= dataset.most) refuse(naming(dataset.tooMany, content));
      else queue = queue.then(upload.bind(null, add(content.name), content));
    }
  }

  for (const file of remembered) show(add(file.name), file);
  button.onclick = () => picker.click();
  picker.onchange = () => {
    choose([...picker.files]);
    picker.value = "";
  };
  form.addEventListener("paste", (event) => {
    const { files: pasted, types } = event.clipboardData;
    // Office programs put a picture of copied text beside the text.
    if (!pasted.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    choose(pasted);
  });
  // Anywhere on the page, since the browser would leave it to show the file.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.toggleAttribute("data-dropping", type === "dragover");
      if (type === "drop") choose(event.dataTransfer.files);
    });
  }
  // A message waits for its files, and is not sent if one is refused.
  form.addEventListener("htmx:confirm", (event) => {
    if (event.target !== form) return;
    isSendWanted = stored().length < files.size;
    if (isSendWanted) event.preventDefault();
  });
  form.addEventListener("htmx:afterRequest", ({ target, detail: { xhr, requestConfig } }) => {
    if (target !== form || !isStored(xhr)) return;
    clearRefusals();
    const sent = requestConfig.formData.getAll("attachments");
    for (const file of files) if (sent.includes(file.stored?.id)) remove(file);
  });
  return () => files.size;
}
