// The translation's sentences and words, and copying them.

import {closeAlternatives, openAlternatives} from "./alternatives.js";
import {byId, element} from "./elements.js";
import {hideOrigin, showOrigin} from "./origin.js";

const UNSURE_BELOW = 0.4;
const STEPS = {ArrowLeft: -1, ArrowRight: 1};
const box = byId("translation");

export const translatedText = () => box.textContent;

// `parts` are explained sentences and the strings between them, translated in the direction `pair`.
export function showTranslation(parts, pair) {
  closeAlternatives();
  hideOrigin();
  box.lang = pair.target;
  const nodes = document.createDocumentFragment();
  for (const part of parts) nodes.append(typeof part === "string" ? part : sentenceElement(part, pair));
  box.replaceChildren(nodes);
  const first = box.querySelector(".word");
  if (first) first.tabIndex = 0;
  byId("copy").disabled = !translatedText();
  byId("copy").textContent = "Copy";
}

function sentenceElement(sentence, pair) {
  const span = element("span", "", {className: "sentence"});

  function replaceWith(other) {
    const replacement = sentenceElement(other, pair);
    hideOrigin();
    span.replaceWith(replacement);
    replacement.querySelector(".word").focus();
    byId("copy").textContent = "Copy";
  }

  let index = 0;
  for (const piece of sentence.text.split(/(\s+)/)) {
    const open = () => openAlternatives(span, sentence, pair, replaceWith);
    span.append(piece.trim() ? wordElement(piece, sentence, index++, open) : piece);
  }
  return span;
}

function wordElement(text, sentence, index, open) {
  const word = element("span", text, {className: "word", tabIndex: -1});
  word.classList.toggle("unsure", sentence.word_confidences[index] < UNSURE_BELOW);
  word.onmouseenter = word.onfocus = () => showOrigin(word, sentence, index);
  word.onmouseleave = hideOrigin;
  word.onblur = () => {
    if (!word.matches(":hover")) hideOrigin();  // a tap also opens the alternatives, which take the focus
  };
  word.onclick = () => {
    if (getSelection().isCollapsed) open();  // otherwise the click ends a selection
  };
  word.onkeydown = event => {
    if (event.key === "Enter") open();
  };
  return word;
}

// Tab stops at one word only: the last that had the focus.
box.addEventListener("focusin", event => {
  box.querySelector(".word[tabindex='0']")?.setAttribute("tabindex", -1);
  event.target.tabIndex = 0;
});

box.onkeydown = event => {
  const withControl = event.ctrlKey || event.metaKey;
  if (event.key in STEPS) {
    const words = [...box.querySelectorAll(".word")];
    const step = STEPS[event.key] * (box.matches(":dir(rtl)") ? -1 : 1);
    words[words.indexOf(event.target) + step]?.focus();
  } else if (event.key === "Escape") {
    hideOrigin();
  } else if (withControl && event.key === "a") {
    event.preventDefault();
    getSelection().selectAllChildren(box);
  } else if (withControl && event.key === "c" && !box.contains(selectedNode())) {
    event.preventDefault();
    copy();
  }
};

function selectedNode() {
  return getSelection().isCollapsed ? null : getSelection().anchorNode;
}

// navigator.clipboard would need HTTPS, which a server on an office's network seldom has.
function copy() {
  function fill(event) {
    event.clipboardData.setData("text/plain", translatedText());
    event.preventDefault();
  }
  getSelection().selectAllChildren(box);
  document.addEventListener("copy", fill, {once: true});
  if (document.execCommand("copy")) byId("copy").textContent = "Copied";
  document.removeEventListener("copy", fill);
  getSelection().removeAllRanges();
}

byId("copy").onclick = copy;
