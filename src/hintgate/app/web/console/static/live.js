// An element with an id and `data-live` is kept as the server now renders it. The value is the
// seconds between looks; with 0 it changes only when a form is sent.

const rendered = new Map(regions().map((region) => [region.id, region.outerHTML]));
let timer;
let asked = 0;
let shown = 0;

function regions() {
  return [...document.querySelectorAll("[data-live]")];
}

export async function load(address, options) {
  const turn = ++asked;
  const response = await fetch(address, options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { response, page, turn };
}

// `sender` is the form that was sent, and `also` one more id to take from the page.
export function update({ page, turn }, sender, also) {
  if (turn < shown && !sender) return; // a slow look, overtaken by a newer page
  shown = asked;
  for (const old of [...regions(), ...(also ? [document.getElementById(also)] : [])]) {
    const fresh = page.getElementById(old.id);
    const same = old.id !== also && fresh?.outerHTML === rendered.get(old.id);
    if (!fresh || same || (inUse(old) && !old.contains(sender))) continue;
    rendered.set(old.id, fresh.outerHTML);
    const focused = old.contains(document.activeElement) && document.activeElement.closest("[id]");
    old.replaceWith(fresh);
    if (focused) document.getElementById(focused.id)?.focus({ preventScroll: true });
  }
  schedule();
}

function inUse(region) {
  const selection = getSelection();
  return (
    (!selection.isCollapsed && region.contains(selection.anchorNode)) ||
    region.querySelector(":popover-open, input:focus, textarea:focus")
  );
}

async function look() {
  try {
    const loaded = document.hidden ? null : await load(location.href);
    if (loaded?.response.ok) update(loaded);
  } catch {
    // The server may be restarting.
  }
  schedule();
}

function schedule() {
  clearTimeout(timer);
  const paces = regions().map((region) => Number(region.dataset.live)).filter(Boolean);
  if (paces.length) timer = setTimeout(look, 1000 * Math.min(...paces));
}

schedule();
