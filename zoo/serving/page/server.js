// Requests, and their failures in words for someone who sees only this page.
// Every URL is relative, so that the page works under a proxy's path.

import {byId} from "./elements.js";

const JSON_TYPE = {"Content-Type": "application/json"};
const MESSAGES = {
  413: "This is too large for the server. Translate it in parts.",
  429: "The server is busy. Try again in a moment.",
};

export const settings = {};

export function sizeLimit() {
  const [unit, bytes] = settings.charLimit < 1e6 ? ["kB", 1e3] : ["MB", 1e6];
  return `${(settings.charLimit / bytes).toLocaleString("en")} ${unit}`;
}

export async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));  // a proxy's error is a page
  throw new Error(MESSAGES[response.status] ?? answer.error ?? `The server answered with status ${response.status}.`);
}

export const get = async route => (await request(route)).json();

export async function post(route, fields, signal) {
  if (settings.keyRequired && !byId("key").value) throw new Error("Enter the server's API key at the top first.");
  if (new Blob([fields.file ?? fields.q]).size > settings.charLimit) {
    throw new Error(`This is larger than the server's limit of ${sizeLimit()}. Translate it in parts.`);
  }
  const all = {...fields, api_key: byId("key").value};
  const content = fields.file ? {body: asForm(all)} : {body: JSON.stringify(all), headers: JSON_TYPE};
  return (await request(route, {method: "POST", signal, ...content})).json();
}

function asForm(fields) {
  const form = new FormData();
  for (const [key, value] of Object.entries(fields)) form.append(key, value);
  return form;
}
