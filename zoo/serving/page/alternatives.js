// Other translations of one sentence, in a panel under it. They are asked for only when it opens.

import {byId, element} from "./elements.js";
import {post} from "./server.js";

const ALTERNATIVES = 3;
const panel = byId("alternatives");
let asking = new AbortController();
let opener;

export async function openAlternatives(span, sentence, pair, onChoice) {
  closeAlternatives();
  const {signal} = asking = new AbortController();
  opener = document.activeElement;
  span.classList.add("open");
  panel.style.top = `${span.getBoundingClientRect().bottom - byId("result").getBoundingClientRect().top + 4}px`;
  show("Looking for other translations…");

  const fields = {...pair, q: sentence.source, alternatives: ALTERNATIVES};
  const answer = await post("explain", fields, signal).catch(error => ({error}));
  if (signal.aborted) return;
  if (answer.error) return show(element("p", answer.error.message, {className: "error"}));
  const others = answer.translations.filter(({text}) => text !== sentence.text);
  if (!others.length) return show("The model has no other translation of this sentence.");
  show(...answer.translations.map(one => element("button", one.text, {
    lang: pair.target,
    dir: "auto",
    ariaPressed: String(one.text === sentence.text),
    onclick() {
      closeAlternatives();
      onChoice(one);
    },
  })));
  panel.firstElementChild.focus({preventScroll: true});
}

function show(...nodes) {
  panel.replaceChildren(...nodes);
  panel.hidden = false;
  panel.scrollIntoView({block: "nearest"});
}

export function closeAlternatives() {
  asking.abort();
  panel.hidden = true;
  document.querySelector(".sentence.open")?.classList.remove("open");
}

document.addEventListener("pointerdown", event => {
  if (!panel.contains(event.target)) closeAlternatives();
});

document.addEventListener("keydown", event => {
  if (event.key === "Escape" && !panel.hidden) {
    closeAlternatives();
    opener.focus();
  }
});
