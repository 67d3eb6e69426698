"use strict";
// The address names the open card and the filters: #crowded-10004?fault=merged&kind=stemmed
const form = document.getElementById("filters");
const opener = document.getElementById("open-all");
const absent = document.getElementById("absent");
const cards = [...document.querySelectorAll(".card")];
const shown = () => cards.filter((card) => !card.hidden);
let current = null;

function filter() {
  const { fault, cause, kind, family } = Object.fromEntries(new FormData(form));
  for (const card of cards) {
    card.hidden = !(
      (!fault || card.dataset.faults.split(" ").includes(fault)) &&
      (!cause || card.dataset.causes.split(" ").includes(cause)) &&
      (!kind || JSON.parse(card.dataset.kinds).includes(kind)) &&
      (!family || card.dataset.family === family)
    );
  }
  document.getElementById("shown").textContent = `${shown().length} of ${cards.length} shown`;
}

function setFilters(wanted) {
  form.reset();
  for (const control of form.querySelectorAll("option, input:enabled")) {
    if (control.value !== wanted.get(control.name ?? control.parentNode.name)) continue;
    control[control.name ? "checked" : "selected"] = true;
  }
  filter();
}

function writeAddress() {
  const query = `${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`;
  const name = current ? encodeURIComponent(current.id) : "arrangements";
  history.replaceState(null, "", `#${name}${query && "?"}${query}`);
  history.scrollRestoration = "manual"; // a reload goes to the card, and not to the old offset
  absent.hidden = true;
}

function sayAbsent(family, number) {
  const holds = (span) =>
    span.family === family && span.first <= number && number < span.first + span.count;
  if (JSON.parse(absent.dataset.spans).some(holds)) {
    const command = document.createElement("code");
    command.textContent =
      `examine show ${absent.dataset.folder} --family ${family} --arrangement ${number}` +
      " --figure card.png";
    absent.replaceChildren(`${family} ${number} is not among the cards drawn. To draw it: `, command);
  } else {
    absent.replaceChildren(`This run has no ${family} ${number}.`);
  }
  absent.hidden = false;
  absent.scrollIntoView({ block: "center" });
}

function follow() {
  const [coded, query] = location.hash.slice(1).split("?");
  const name = new URLSearchParams(`name=${coded}`).get("name");
  const target = document.getElementById(name);
  const card = cards.includes(target) ? target : null;
  absent.hidden = true;
  if (card || query) setFilters(new URLSearchParams(query));
  if (card?.hidden) setFilters(new URLSearchParams());
  const wanted = card ?? (query?.includes("cause=") ? shown()[0] : null);
  if (wanted) {
    wanted.open = true;
    current = wanted;
    writeAddress();
  }
  const [, family, number] = name.match(/^(.+)-(\d+)$/) ?? [];
  // A browser follows the link after this event, and would take the focus off the card.
  if (wanted) setTimeout(() => wanted.querySelector("summary").focus({ preventScroll: true }));
  if (target) target.scrollIntoView();
  else if (family) sayAbsent(family, Number(number));
}

form.addEventListener("change", () => {
  filter();
  if (!current || current.hidden) current = shown()[0] ?? null;
  if (current) current.open = true;
  writeAddress();
});
for (const card of cards) {
  card.querySelector("summary").addEventListener("click", () => {
    if (!card.open) current = card; // the click has yet to open it
    else if (current === card) current = null;
    writeAddress();
  });
}
opener.addEventListener("click", () => {
  const open = opener.textContent === "Open all";
  for (const card of open ? shown() : cards) card.open = open;
  opener.textContent = open ? "Close all" : "Open all";
  if (!open) current = null;
  writeAddress();
});
addEventListener("keydown", ({ key }) => {
  if (key === "Escape") for (const box of document.querySelectorAll(".zoom :checked")) box.click();
});
addEventListener("popstate", follow); // unlike hashchange, it also comes for the same link again
addEventListener("load", follow);
filter();
