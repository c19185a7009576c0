// Source text: picking it as an answer or a citation, and finding a cited passage in its document.

export function currentNode() {
  const { isCollapsed, anchorNode } = getSelection();
  if (isCollapsed) return document.activeElement;
  return anchorNode instanceof Element ? anchorNode : anchorNode.parentElement;
}

// The selected part of a passage, or else all of it, and how many characters precede that.
function chosenText(source) {
  const range = document.createRange();
  range.selectNodeContents(source);
  const selected = getSelection().isCollapsed ? null : getSelection().getRangeAt(0);
  if (selected?.intersectsNode(source)) {
    if (source.contains(selected.startContainer)) range.setStart(selected.startContainer, selected.startOffset);
    if (source.contains(selected.endContainer)) range.setEnd(selected.endContainer, selected.endOffset);
  }
  const before = document.createRange();
  before.selectNodeContents(source);
  before.setEnd(range.startContainer, range.startOffset);
  const text = range.toString().trim();
  return text ? [text, [...before.toString()].length] : [source.textContent.trim(), 0];
}

function pick(button) {
  const passage = button.closest("[data-document]");
  const [quote, offset] = chosenText(passage.querySelector("[data-source]"));
  const value = JSON.stringify({ document_id: passage.dataset.document, quote, start: Number(passage.dataset.start) + offset });
  const [list, answer] = ["picked", "answer"].map((id) => document.getElementById(id));
  if (![...list.querySelectorAll("input")].some((input) => input.value === value)) {
    const item = document.getElementById("pick").content.cloneNode(true);
    item.querySelector("input").value = value;
    item.querySelector("b").textContent = passage.dataset.document;
    item.querySelector("q").textContent = quote;
    list.append(item);
  }
  if (button.dataset.pick === "answer") {
    const keep = document.getElementById("keep");
    if (keep) keep.checked = false;
    answer.focus();
    answer.select();
    // Unlike setting the value, this can be undone.
    if (!document.execCommand("insertText", false, quote)) answer.value = quote;
  }
  answer.dispatchEvent(new Event("input", { bubbles: true }));
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-pick]")) pick(target);
  if (target.matches("[data-remove]")) target.closest("li").remove();
});

function showCited(whole, quote) {
  whole.normalize();
  const lines = quote.replace(/\r\n?/g, "\n"); // as the browser has read the document's
  // The copy nearest to where it was cited, since the document may have changed.
  const [text, start] = [whole.textContent, Number(whole.dataset.start)];
  const copies = [text.indexOf(lines, start), text.lastIndexOf(lines, start)].filter((at) => at >= 0);
  const [at = -1] = copies.sort((left, right) => Math.abs(left - start) - Math.abs(right - start));
  document.getElementById("gone").hidden = at >= 0;
  if (at < 0) return;
  const range = document.createRange();
  range.setStart(whole.firstChild, at);
  range.setEnd(whole.firstChild, at + lines.length);
  const mark = document.createElement("mark");
  range.surroundContents(mark);
  mark.scrollIntoView({ block: "center" });
}

const whole = document.getElementById("whole");
const quote = new URLSearchParams(location.hash.slice(1)).get("quote");
if (whole && quote) showCited(whole, quote);
