// Brings the report up to date every few seconds, by changing only what differs. A reload would lose
// the reader's focus, selection and place, and would not come back after the server had been down.
const pauseMillis = 2500, hiddenPauseMillis = 30000, patienceMillis = 10000;

// morph makes a node like a fresh one. A child is matched by its id, or else by its place and tag.
function morph(node, fresh) {
  if (node.nodeType != Node.ELEMENT_NODE) {
    if (node.data != fresh.data) node.data = fresh.data;
    return;
  }
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) != value) node.setAttribute(name, value);

  const key = child => child.id || child.nodeName;
  const spare = Map.groupBy([...node.childNodes], key);
  const wanted = [...fresh.childNodes].map(child => {
    const old = spare.get(key(child))?.shift();
    if (old) morph(old, child);
    return old ?? child;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  wanted.forEach((child, i) => node.childNodes[i] == child || node.insertBefore(child, node.childNodes[i] ?? null));
}

// refresh returns why the figures are out of date, if they are.
async function refresh() {
  // Not location.href: fetch refuses an address that holds a password.
  const response = await fetch(location.origin + location.pathname,
    { headers: { "X-Requested-With": "fetch" }, signal: AbortSignal.timeout(patienceMillis) });
  const text = await response.text();
  if (response.status == 401) return "Your login is no longer accepted. Reload the page to log in.";
  if (!response.ok) return `The server answers ${response.status}: ${text.slice(0, 200).trim()}.`;

  const fresh = new DOMParser().parseFromString(text, "text/html"), focused = document.activeElement;
  morph(document.querySelector("#report"), fresh.querySelector("#report"));
  document.title = fresh.title;
  if (focused != document.activeElement) focused?.focus({ preventScroll: true }); // it has moved
}

function showStale(reason) {
  const notice = document.querySelector("#stale"), text = `${reason} These figures are out of date.`;
  notice.hidden = !reason;
  if (!reason) return;
  if (notice.textContent != text) notice.textContent = text;
  document.title = "(?) Freshet";
  const unknown = Object.assign(document.createElement("span"), { className: "state quiet", textContent: "Unknown" });
  document.querySelector("#verdict").replaceChildren(unknown);
}

// pause ends early when the tab is shown or hidden.
const pause = () => new Promise(resolve => {
  setTimeout(resolve, document.hidden ? hiddenPauseMillis : pauseMillis);
  document.onvisibilitychange = resolve;
});

(async () => {
  for (;;) {
    await pause();
    showStale(await refresh().catch(() => "The server does not answer."));
  }
})();
