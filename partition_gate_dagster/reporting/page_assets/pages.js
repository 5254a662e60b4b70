// A report of several feeds keeps each page in a template, and shows the one that the address names.
function showPage() {
  const templates = [...document.querySelectorAll("template")];
  if (templates.length) {
    const named = templates.find((template) => `#${template.dataset.page}` === location.hash) ?? templates[0];
    document.getElementById("page").replaceChildren(named.content.cloneNode(true));
    scrollTo(0, 0);
  }
  if (document.getElementById("cells")) showHeatMap();
}

// The first page is in the document itself, so that it can be read without JavaScript.
if (document.querySelector("template")) {
  const first = document.createElement("template");
  first.content.append(...document.getElementById("page").childNodes);
  document.body.prepend(first);
  addEventListener("hashchange", showPage);
}
showPage();
