// Translates the text whenever it or the languages change.

import {closeAlternatives} from "./alternatives.js";
import {byId, listItems} from "./elements.js";
import {startFiles} from "./files.js";
import {chosenPair, nameOf, setDetected, startLanguages} from "./languages.js";
import {get, post, settings} from "./server.js";
import {showTranslation, translatedText} from "./translation.js";

let asking = new AbortController();
let timer;
let lastSwap = {};

// Closing the stale request's connection also stops the server's work on it.
function translateAfter(milliseconds) {
  asking.abort();
  clearTimeout(timer);
  closeAlternatives();
  byId("translation").ariaBusy = "true";
  byId("status").textContent = "Translating…";
  byId("error").textContent = "";
  byId("copy").disabled = true;
  timer = setTimeout(translate, byId("text").value.trim() ? milliseconds : 0);
}

async function translate() {
  const {signal} = asking = new AbortController();
  const q = byId("text").value, pair = chosenPair();
  const answer = q.trim() ? await post("sentences", {...pair, q}, signal).catch(error => ({error})) : {};
  if (signal.aborted) return;
  const detected = answer.detectedLanguage?.language;
  setDetected(detected);
  showTranslation(answer.parts ?? [], {...pair, source: detected ?? pair.source});
  byId("translation").ariaBusy = "false";
  byId("status").textContent = detected ? `Detected: ${nameOf(detected)}` : "";
  byId("error").textContent = answer.error?.message ?? "";
  byId("warnings").replaceChildren(...listItems(answer.warnings));
}

// The translation becomes the text. Swapping again brings back what was typed, so a slip loses nothing.
function swapTexts() {
  const before = byId("text").value;
  const isReady = byId("translation").ariaBusy === "false" && translatedText();
  if (before === lastSwap.after) {
    byId("text").value = lastSwap.before;
    lastSwap = {};
  } else if (isReady) {
    byId("text").value = translatedText();
    lastSwap = {before, after: byId("text").value};
  }
  translateAfter(0);
}

async function start() {
  Object.assign(settings, await get("frontend/settings"));
  byId("locked").hidden = !settings.keyRequired;
  startLanguages(await get("languages"), settings.language, () => translateAfter(0), swapTexts);
  startFiles();
  byId("text").oninput = byId("key").oninput = () => translateAfter(settings.frontendTimeout);
  translateAfter(0);
}

start().catch(error => {
  byId("error").textContent = error.message;
});
