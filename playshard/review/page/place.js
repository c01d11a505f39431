// The place at which the user was before a reload. Only this tab of the browser remembers it.

// Return what `describe` said as the page was left, if this is a reload of it, or else {}.
function lastPlace(name, describe) {
  const entry = `playshard ${location.pathname} ${name}`;
  try {
    const stored = sessionStorage;
    addEventListener("pagehide", () => stored.setItem(entry, JSON.stringify(describe() ?? {})));
    const isNew = performance.getEntriesByType("navigation")[0]?.type === "navigate";
    return (!isNew && JSON.parse(stored.getItem(entry))) || {};
  } catch {
    return {};  // The browser lets this page store nothing.
  }
}
