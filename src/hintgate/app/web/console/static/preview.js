// Says, as an edit is typed, who will get it and what it will cite.

import { load } from "./live.js";

const PAUSE_MS = 700;

const preview = document.getElementById("preview");
const form = preview?.closest("form");
let pause;
let latest = 0;

async function show(turn) {
  let said = [document.body.dataset.offline];
  try {
    const { page } = await load(preview.dataset.from, { method: "POST", body: new FormData(form) });
    said = (page.getElementById("preview") ?? page.getElementById("problem")).childNodes;
  } catch {
    // The server may be restarting.
  }
  if (turn === latest) preview.replaceChildren(...said);
}

function changed() {
  preview.textContent = preview.dataset.waiting;
  clearTimeout(pause);
  pause = setTimeout(show, PAUSE_MS, ++latest);
}

form?.addEventListener("input", ({ target }) => target.id === "hint" || changed());
form?.addEventListener("click", ({ target }) => target.matches("[data-remove]") && changed());
form?.elements.answer.addEventListener("focus", changed, { once: true });
