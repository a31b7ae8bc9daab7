// Where focus goes once a ticket is closed, and an import's progress.
const { body } = document;

body.addEventListener("htmx:afterRequest", ({ target, detail }) => {
  // The button is about to go.
  if (detail.successful && target.matches("[data-closes]")) {
    document.getElementById("ticket-status").focus();
  }
});

body.addEventListener("live:progress", ({ detail }) => {
  const bar = document.querySelector(`[data-upload="${detail.id}"] progress`);
  if (!bar) return;
  document.getElementById("upload-step").textContent = detail.text;
  if (detail.share) bar.value = detail.share;
  else bar.removeAttribute("value");
});

// A picked folder goes as one file and a listing. What cannot be imported is only listed.
body.addEventListener("formdata", ({ target, formData }) => {
  const picker = target.querySelector("[webkitdirectory]");
  if (!picker?.files.length) return;
  const suffixes = picker.dataset.suffixes.split(" ");
  const litter = new RegExp(`^.*?${picker.dataset.litter}`);
  const listing = {};
  const contents = [];
  for (const file of picker.files) {
    const path = file.webkitRelativePath.replace(/^[^/]*\//, "");
    const hidden = path.match(litter)?.[0];
    if (!hidden && suffixes.some((suffix) => path.toLowerCase().endsWith(suffix))) {
      listing[path] = file.size;
      contents.push(file);
    } else {
      // All of a folder such as .git counts as one.
      listing[hidden ? hidden + path.slice(hidden.length).split("/")[0] : path] = 0;
    }
  }
  formData.set("folder", new Blob(contents), picker.files[0].webkitRelativePath.split("/")[0]);
  formData.set("listing", JSON.stringify(listing));
});
