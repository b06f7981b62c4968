// Each file has a row of its own under the picker, for its progress and then its link or its error.

import {byId, element, listItems} from "./elements.js";
import {chosenPair} from "./languages.js";
import {post, request, settings, sizeLimit} from "./server.js";

export function startFiles() {
  const formats = settings.supportedFilesFormat;
  byId("formats").textContent = `Up to ${sizeLimit()}, in one of these formats: ${formats.join(", ")}.`;
  byId("file").accept = formats.join(",");
  byId("file").onchange = () => {
    for (const file of byId("file").files) translateFile(file);
    byId("file").value = "";  // so that the same file can be chosen again
  };
}

async function translateFile(file) {
  const row = element("li", `Translating ${file.name}…`);
  byId("files").prepend(row);
  row.scrollIntoView({block: "nearest"});
  try {
    if (!settings.supportedFilesFormat.some(extension => file.name.toLowerCase().endsWith(extension))) {
      throw new Error("This format cannot be translated. Save it in one of those above.");
    }
    const answer = await post("translate_file", {...chosenPair(), file});
    const warnings = element("ul", "", {className: "warnings"});
    warnings.append(...listItems(answer.warnings));
    row.replaceChildren(await downloadLink(answer.translatedFileUrl), warnings);
  } catch (error) {
    const message = error.message.startsWith(file.name) ? error.message : `${file.name}: ${error.message}`;
    row.replaceChildren(element("p", message, {className: "error", role: "alert"}));
    row.scrollIntoView({block: "nearest"});
  }
}

// The page fetches the file at once and holds it, so the link outlives the server's copy.
async function downloadLink(url) {
  const [token, name] = url.split("/").slice(-2);
  const content = await (await request(`download_file/${token}/${name}`)).blob();
  const download = decodeURIComponent(name);
  return element("a", `Download ${download}`, {href: URL.createObjectURL(content), download});
}
