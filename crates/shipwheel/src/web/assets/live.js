// Keeps the page current. It asks for the same address again and edits the page to match, node by node, so that the
// focus, a selection, typed text, scroll positions and opened sections all stay as they are.

const PERIOD_MS = 1500;
const NOTICE_MS = 8000;

/** The server's name for the version that is on the screen. */
let version = "";

/** @param {Node} node */
function idOf(node) {
  return node instanceof Element ? node.id : "";
}

/**
 * Removes a node, unless it holds an answer that is being typed.
 * @param {ChildNode} node
 */
function retire(node) {
  if (node instanceof HTMLFormElement && node.querySelector("textarea")?.value) {
    node.classList.add("closed");
  } else {
    node.remove();
  }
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

/** Says whether the page is current. */
async function refresh() {
  const response = await fetch(location.href, { headers: { "If-None-Match": version } });
  if (response.ok) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    document.title = page.title;
    update(document.body, page.body);
    version = response.headers.get("ETag") ?? "";
  }
  return response.ok || response.status === 304;
}

// Left standing, the notice of an answer would seem to be about the next question.
setTimeout(() => {
  const address = new URL(location.href);
  address.searchParams.delete("answered");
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
