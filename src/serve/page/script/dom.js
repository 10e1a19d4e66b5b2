// Brings the page into line with new HTML, and disturbs as little as it can.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Gives `shown` the content `html`. Elements that stay are kept, and with them the focus, the typing and the place
 * to which the page is scrolled.
 * @param {Element} shown
 * @param {string} html
 */
export function update(shown, html) {
  updateChildren(shown, Object.assign(document.createElement("template"), { innerHTML: html }).content);
}

/**
 * @param {Element} shown
 * @param {ParentNode} wanted
 */
function updateChildren(shown, wanted) {
  const keyOf = (/** @type {Node} */ node) => `${node.nodeName}#${node instanceof Element ? node.id : ""}`;
  const unused = [...shown.childNodes];
  const children = [...wanted.childNodes].map((child) => {
    const key = keyOf(child);
    const place = unused.findIndex((old) => keyOf(old) === key);
    const [old] = place < 0 ? [] : unused.splice(place, 1);
    if (!old) return child;
    if (old instanceof Element && child instanceof Element) updateElement(old, child);
    else if (old.nodeValue !== child.nodeValue) old.nodeValue = child.nodeValue;
    return old;
  });
  unused.forEach((old) => old.remove());
  children.forEach((child, place) => {
    if (shown.childNodes[place] !== child) shown.insertBefore(child, shown.childNodes[place] ?? null);
  });
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function updateElement(shown, wanted) {
  // Whether a disclosure is open is for the user to say.
  if (shown instanceof HTMLDetailsElement) wanted.toggleAttribute("open", shown.open);
  if (shown.isEqualNode(wanted)) return;
  for (const { name } of [...shown.attributes]) if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  // Such a list is filled by a request of its own.
  if (!shown.hasAttribute("data-basis")) updateChildren(shown, wanted);
}
