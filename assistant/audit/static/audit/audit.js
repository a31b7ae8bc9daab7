const on = (selector, type, handle) => document.querySelector(selector)?.addEventListener(type, handle);

on("[data-print]", "click", () => print());

on("[data-more-filters]", "click", ({ currentTarget: { form } }) => {
  form.classList.add("is-open");
  form.elements[1].focus();
});

// Leave empty fields out, so that the address is short enough to pass on.
on("[data-filters]", "formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});
