// The From and Into menus. The URL holds their choice, so that Back, a reload and a bookmark keep it.

import {byId} from "./elements.js";

const AUTO = "auto";
let languages = [];
let pair = {};
let detected;

export const chosenPair = () => pair;
export const nameOf = code => languages.find(language => language.code === code)?.name ?? code;

function targetsOf(source) {
  const sources = languages.filter(({code}) => source === AUTO || code === source);
  return [...new Set(sources.flatMap(({targets}) => targets))];
}

function reversedPair() {
  const target = pair.source === AUTO ? detected : pair.source;
  return targetsOf(pair.target).includes(target) ? {source: pair.target, target} : null;
}

function offer(menu, codes, chosen, ...first) {
  const options = languages.filter(({code}) => codes.includes(code)).map(({code, name}) => new Option(name, code));
  menu.replaceChildren(...first, ...options);
  menu.value = chosen;
}

// The target is the first of `wishes` that the source has.
function choose(source, ...wishes) {
  const targets = targetsOf(source);
  pair = {source, target: wishes.find(code => targets.includes(code)) ?? targets[0]};
  byId("source").value = source;
  offer(byId("target"), targets, pair.target);
  setDetected(undefined);
  history.replaceState(null, "", `?${new URLSearchParams(pair)}`);
}

export function setDetected(code) {
  detected = code;
  byId("swap").disabled = !reversedPair();
}

export function startLanguages(listed, usual, onChange, onSwap) {
  languages = listed.toSorted((one, other) => one.name.localeCompare(other.name));
  const sources = languages.filter(({targets}) => targets.length).map(({code}) => code);
  offer(byId("source"), sources, usual.source.code, new Option("Detect language", AUTO));
  const saved = new URLSearchParams(location.search);
  const source = [AUTO, ...sources].includes(saved.get("source")) ? saved.get("source") : usual.source.code;
  choose(source, saved.get("target"), usual.target.code);

  byId("source").onchange = () => {
    choose(byId("source").value, pair.target, pair.source, detected);  // From the present target turns the pair round
    onChange();
  };
  byId("target").onchange = () => {
    choose(pair.source, byId("target").value);
    onChange();
  };
  byId("swap").onclick = () => {
    const {source, target} = reversedPair();
    choose(source, target);
    onSwap();
  };
}
