// Another choice of answers has another cost, so the page is asked for again.

const form = document.getElementById("choices");
document.body.classList.add("scripted");
form.addEventListener("change", ({ target }) => {
  document.getElementById("confirm")?.setAttribute("disabled", "");
  form.action = `${location.pathname}#${target.id}`; // So that the box keeps the focus.
  form.submit();
});
