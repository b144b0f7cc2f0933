"use strict";
const sections = [...document.querySelectorAll("section")];
const entries = [...document.querySelectorAll("nav a")];
const main = document.querySelector("main");
const button = (id) => document.getElementById(id);
// Where no step is wrong, the doubtful ones are the next to look at.
const suspicion = document.querySelector("section.wrong") ? "wrong" : "doubtful";
const isSuspect = (section) => section.classList.contains(suspicion);
let current = 0;

function show(index) {
  for (const list of [sections, entries]) {
    list[current].classList.remove("current");
    list[index].classList.add("current");
  }
  current = index;
  main.scrollTop = 0;
  // In a notebook's frame, these would take the reader away from the cell in hand.
  if (self === top || document.hasFocus()) {
    entries[index].scrollIntoView({block: "nearest"});
    main.focus();
  }
  button("previous").disabled = index === 0;
  button("next").disabled = index === sections.length - 1;
}

function go(index) {
  if (!sections[index]) return;
  show(index);
  try {
    history.replaceState(null, "", "#" + sections[index].id);
  } catch {
    // A sandboxed frame may not change its address, and does without.
  }
}

const indexOf = (hash) => sections.findIndex((section) => "#" + section.id === hash);

function followAddress() {
  show(Math.max(0, indexOf(location.hash)));
}

// A page that is written into a frame has no address, and its links would load the page around it.
function followLink(event) {
  const link = event.target.closest("a");
  if (!link) return;
  event.preventDefault();
  go(indexOf(link.getAttribute("href")));
}

const actions = {
  previous: () => go(current - 1),
  next: () => go(current + 1),
  suspect() {
    const later = sections.findIndex((section, index) => index > current && isSuspect(section));
    go(later >= 0 ? later : sections.findIndex(isSuspect));
  },
};
const keys = {
  ArrowLeft: actions.previous, PageUp: actions.previous, p: actions.previous,
  ArrowRight: actions.next, PageDown: actions.next, n: actions.next,
  Home: () => go(0), End: () => go(sections.length - 1),
  w: actions.suspect,
};

for (const [id, action] of Object.entries(actions)) button(id).onclick = action;
if (suspicion !== "wrong") button("suspect").textContent = "Next doubtful step";
button("suspect").hidden = !sections.some(isSuspect);
addEventListener("keydown", (event) => {
  const action = keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
addEventListener("hashchange", followAddress);
if (self !== top) addEventListener("click", followLink);
main.tabIndex = -1;
document.body.className = "slides";
followAddress();
