// Whatever came from a user or a model goes into the page as text, never as markup.

export const byId = id => document.getElementById(id);

export function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), {textContent: text}, properties);
}

export const listItems = (texts = []) => texts.map(text => element("li", text));
