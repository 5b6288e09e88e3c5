// Keeps the page current. It asks for the same address again and edits the page to match, node by node, so that the
// focus, a selection, typed text, scroll positions and opened sections all stay as they are. So does the place of
// whatever is under the pointer, which a click may be on its way to.

const PERIOD_MS = 1500;
const NOTICE_MS = 8000;

/** The server's name for the version that is on the screen. */
let version = "";
/** @type {Element | undefined} */
let pointedAt;
/** Room above the page, in pixels, that stands in for what has gone from above the pointer. */
let slack = 0;

/** @param {Node} node */
function idOf(node) {
  return node instanceof Element ? node.id : "";
}

/**
 * Removes a node. One that is pointed at, or that holds typed text, stays where it is and does nothing more.
 * @param {ChildNode} node
 */
function retire(node) {
  if (!(node instanceof Element && node.id)) return node.remove();
  const isTypedIn = [...node.querySelectorAll("textarea")].some((box) => box.value);
  if (!isTypedIn && !node.contains(pointedAt ?? null)) return node.remove();
  node.classList.add("closed");
  node.querySelectorAll("button").forEach((button) => (button.disabled = true));
}

/**
 * @param {Node} shown
 * @param {Node} fresh
 */
function update(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  updateChildren(shown, [...fresh.childNodes]);
}

/**
 * Nodes with an id are matched by it, and the others by their order.
 * @param {Element} parent
 * @param {ChildNode[]} wanted
 */
function updateChildren(parent, wanted) {
  const unmatched = new Set(parent.childNodes);
  const named = new Map([...unmatched].map((node) => [idOf(node), node]));
  const unnamed = [...unmatched].filter((node) => !idOf(node)).values();
  const pairs = wanted.map((fresh) => {
    const shown = idOf(fresh) ? named.get(idOf(fresh)) : unnamed.next().value;
    return { fresh, shown: shown?.nodeName === fresh.nodeName && unmatched.delete(shown) ? shown : undefined };
  });
  unmatched.forEach(retire);

  let next = parent.firstChild;
  for (const { fresh, shown } of pairs) {
    while (next && unmatched.has(next)) next = next.nextSibling;
    if (shown && shown === next) next = shown.nextSibling;
    else parent.insertBefore(shown ?? fresh, next);
    if (shown && !shown.isEqualNode(fresh)) update(shown, fresh);
  }
}

/**
 * Makes a change to the page, and puts what is pointed at, or else what has the focus, back where it was.
 * @param {() => void} change
 */
function holdingStill(change) {
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  const focused = /** @type {HTMLElement | null} */ (main.querySelector(":focus"));
  pointedAt = [...main.querySelectorAll(":is(a, form, summary, .ask, tr, li):hover")].pop();
  const anchor = pointedAt ?? focused;
  const top = anchor?.getBoundingClientRect().top ?? 0;
  const drift = () => (anchor?.isConnected ? anchor.getBoundingClientRect().top - top : 0);
  change();
  focused?.focus({ preventScroll: true });

  // Scrolling takes up the drift, as far as the page lets it.
  const shift = anchor ? drift() - slack : 0;
  main.style.translate = "";
  document.body.style.minHeight = anchor ? `${scrollY + innerHeight + Math.max(shift, 0)}px` : "";
  scrollBy(0, shift);
  slack = Math.max(-drift(), 0);
  main.style.translate = `0 ${slack}px`;
}

/** Says whether the page is current. */
async function refresh() {
  // What was kept for the pointer's sake goes once the pointer has left it.
  const known = document.querySelector(".closed") || slack ? "" : version;
  const response = await fetch(location.href, { headers: { "If-None-Match": known } });
  if (response.ok) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (document.querySelector("dialog[open], [aria-busy]")) return true;
    // This parser runs no scripts, so it takes what is meant for browsers without them.
    page.querySelectorAll("noscript").forEach((node) => node.replaceChildren());
    document.title = page.title;
    holdingStill(() => {
      for (const part of document.querySelectorAll("#top, #main, #notices")) {
        updateChildren(part, [...(page.getElementById(part.id)?.childNodes ?? [])]);
      }
    });
    version = response.headers.get("ETag") ?? "";
    document.dispatchEvent(new Event("updated"));
  }
  return response.ok || response.status === 304;
}

// Left standing, the notice of one action would seem to be about the next.
setTimeout(() => {
  const address = new URL(location.href);
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}, NOTICE_MS);

for (;;) {
  // A tab in the background still shows, in its title, how many items wait.
  await new Promise((resolve) => {
    setTimeout(resolve, document.hidden ? 10 * PERIOD_MS : PERIOD_MS);
    document.onvisibilitychange = resolve;
  });
  document.documentElement.classList.toggle("stale", !(await refresh().catch(() => false)));
}
