// Offers only the fields, tests and values that fit. The server checks them all again.

const form = document.querySelector("#rule-form");

if (form) {
  const catalogue = JSON.parse(document.querySelector("#rule-catalogue").textContent);
  const rows = document.querySelector("#conditions");
  const adder = document.querySelector("#add-condition");
  const currency = document.querySelector(".field-currency");

  const fit = (row) => {
    const [field, test] = row.querySelectorAll("select");
    const fields = catalogue[form.elements.tool.value] ?? {};
    const chosen = field.value;
    const names = new Set(["", ...Object.keys(fields), chosen]);
    field.replaceChildren(
      ...[...names].map((name) => new Option(fields[name]?.label ?? (name || "—"), name)),
    );
    field.value = chosen;
    const tests = fields[chosen]?.tests;
    for (const option of test.options) {
      const fits = !option.value || !tests || option.value in tests;
      option.hidden = option.disabled = !fits && !option.selected;
    }
    row.querySelector("[type=text]").placeholder = tests?.[test.value] ?? "";
  };

  const refresh = () => {
    form.dataset.outcome = form.elements.outcome.value;
    adder.disabled = !form.elements.tool.value;
    const fields = catalogue[form.elements.tool.value] ?? {};
    const hasCurrency = Object.values(fields).some((field) => field.isCurrency);
    currency.hidden = !hasCurrency && !currency.matches(".errors");
    [...rows.children].forEach(fit);
  };

  adder.addEventListener("click", () => {
    const total = form.elements["form-TOTAL_FORMS"];
    const blank = document.querySelector("#new-condition").innerHTML;
    rows.insertAdjacentHTML("beforeend", blank.replaceAll("__prefix__", total.value++));
    refresh();
    rows.lastElementChild.querySelector("select").focus();
  });
  form.addEventListener("change", refresh);
  refresh();
}
