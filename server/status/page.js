// Replaces the report with a fresh one every few seconds. A reload would lose the reader's place,
// and would not come back by itself after the server had been down.
const pauseMillis = 2500, patienceMillis = 10000;

async function refresh() {
  // Not location.href: fetch refuses an address that holds a password.
  const response = await fetch(location.origin + location.pathname, { signal: AbortSignal.timeout(patienceMillis) });
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  document.title = fresh.title;
  document.querySelector("#report").replaceWith(fresh.querySelector("#report"));
}

async function keepFresh() {
  // Someone who has selected text is about to copy it.
  if (!document.hidden && getSelection().isCollapsed) {
    document.querySelector("#offline").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepFresh, pauseMillis);
}

setTimeout(keepFresh, pauseMillis);
