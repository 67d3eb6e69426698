"use strict";
const form = document.getElementById("filters");
const opener = document.getElementById("open-all");
const cards = [...document.querySelectorAll(".card")];
const shown = () => cards.filter((card) => !card.hidden);

function filter() {
  const { fault, kind, family } = Object.fromEntries(new FormData(form));
  for (const card of cards) {
    card.hidden = !(
      (!fault || card.dataset.faults.split(" ").includes(fault)) &&
      (!kind || JSON.parse(card.dataset.kinds).includes(kind)) &&
      (!family || card.dataset.family === family)
    );
  }
  const left = shown();
  if (left.length) left[0].open = true;
  document.getElementById("shown").textContent = `${left.length} of ${cards.length} shown`;
}

// A link such as report.html#ordinary-10038 opens that card.
function follow() {
  const card = document.querySelector(".card:target");
  if (!card) return;
  form.reset();
  filter();
  card.open = true;
  card.scrollIntoView();
}

opener.addEventListener("click", () => {
  const open = opener.textContent === "Open all";
  for (const card of open ? shown() : cards) card.open = open;
  opener.textContent = open ? "Close all" : "Open all";
});
form.addEventListener("change", filter);
addEventListener("hashchange", follow);
addEventListener("load", follow);
filter();
