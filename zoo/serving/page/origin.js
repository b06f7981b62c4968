// A note beside a word, with the source words that it comes from.

import {byId, element} from "./elements.js";

const WORDS_AROUND = 3;
const GAP_PX = 4;
const note = byId("origin");

export function showOrigin(word, sentence, index) {
  const linked = sentence.alignment.filter(([, target]) => target === index).map(([source]) => source);
  const sureness = `${Math.round(100 * sentence.word_confidences[index])}% sure`;
  if (linked.length) {
    note.replaceChildren(`${sureness}, from: `, excerpt(sentence.source, linked));
  } else {
    note.replaceChildren(`${sureness}, from no one word.`);
  }
  note.hidden = false;
  placeBeside(word);
}

export function hideOrigin() {
  note.hidden = true;
}

function excerpt(source, linked) {
  const words = source.split(/\s+/).filter(Boolean);
  const first = Math.max(0, Math.min(...linked) - WORDS_AROUND);
  const end = Math.min(words.length, Math.max(...linked) + WORDS_AROUND + 1);
  const shown = element("bdi", first ? "… " : "");
  for (let place = first; place < end; place++) {
    shown.append(linked.includes(place) ? element("mark", words[place]) : words[place], " ");
  }
  if (end < words.length) shown.append("…");
  return shown;
}

// Above the word, unless the window ends there.
function placeBeside(word) {
  const frame = byId("result").getBoundingClientRect(), place = word.getBoundingClientRect();
  const above = place.top - note.offsetHeight - GAP_PX;
  note.style.top = `${(above >= 0 ? above : place.bottom + GAP_PX) - frame.top}px`;
  note.style.left = `${Math.max(0, Math.min(place.left - frame.left, frame.width - note.offsetWidth))}px`;
}
