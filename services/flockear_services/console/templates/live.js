// Keeps the page fresh without moving what is under the finger. Every page works without scripts.
const REFRESH_MS = 15000;
const AFTER_CHANGE_MS = 1500; // and then ever less often; alerting judges a rejection within 1 to 5 s
const PATIENCE_MS = 10000; // for an answer; a weak signal would otherwise leave a request open for minutes
const IN_USE_MS = 20000; // after a touch or a key, lists keep their order
const SLIDER_MS = 60; // that a slider must rest before its day is fetched

const main = document.querySelector("main");
const [stale, newer] = ["#stale", "#newer"].map((name) => document.querySelector(name));
const touched = { element: null, at: -Infinity };
let changes = 0; // a refresh that began before a change must not be shown after it
let timer, sliding;

// The server's page, and whether it is the one that was asked for. It throws if the server cannot be reached.
async function fetchPage(url, options = {}, patience = PATIENCE_MS) {
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(patience) });
  const html = (await response.text()).replace(/<style.*?<\/style>/s, ""); // its nonce is not this page's
  const page = new DOMParser().parseFromString(html, "text/html");
  const loggedOut = response.status === 401 || Boolean(page.querySelector("#password"));
  const reason = loggedOut ? "You are logged out." : page.querySelector("#reason")?.textContent;
  return { page, response, loggedOut, ok: response.ok && !loggedOut, reason: reason ?? `Error ${response.status}.` };
}

const isTyped = (node) => [...(node.querySelectorAll?.("input[name=note]") ?? [])].some((note) => note.value);
const isKin = (old, fresh) => old.nodeName === fresh.nodeName && (old.id ?? "") === (fresh.id ?? "");

// Changes `old` to match `fresh` in place, so that focus, pictures and whatever is being typed stay.
// With `hold`, a list keeps its items where they are. With `refresh`, a question that is being answered stays.
function morph(old, fresh, manner) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-keep]") || (manner.refresh && old.matches("[data-question]"))) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !["open", "aria-busy"].includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (old.matches("[data-whole]")) {
    if (old.innerHTML !== fresh.innerHTML) old.replaceChildren(...fresh.childNodes);
  } else if (old.matches("[data-list]") && old.children.length && (manner.hold || isTyped(old))) {
    holdList(old, fresh, manner);
  } else {
    morphChildren(old, fresh, manner);
  }
}

function morphChildren(old, fresh, manner) {
  const left = [...old.childNodes];
  const wanted = [...fresh.childNodes].map((child) => {
    const at = left.findIndex((one) => isKin(one, child));
    if (at < 0) return child;
    const [kin] = left.splice(at, 1);
    morph(kin, child, manner);
    return kin;
  });
  for (const gone of left) gone.remove();
  wanted.forEach((child, at) => old.childNodes[at] === child || old.insertBefore(child, old.childNodes[at] ?? null));
}

function holdList(old, fresh, manner) {
  const order = (list) => [...list.children].map((item) => item.id).join();
  if (order(old) !== order(fresh)) newer.hidden = false;
  for (const item of old.children) {
    const same = [...fresh.children].find((one) => isKin(item, one));
    if (same) morph(item, same, manner);
  }
}

function show(page, manner = {}) {
  const inUse = performance.now() - touched.at < IN_USE_MS;
  const anchor = inUse && touched.element?.isConnected ? touched.element : null;
  const top = anchor?.getBoundingClientRect().top;
  newer.hidden = true;
  morphChildren(main, page.querySelector("main"), { hold: inUse, ...manner });
  if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
  document.title = page.title;
  markStale("");
  main.dispatchEvent(new Event("shown"));
}

function markStale(reason) {
  stale.textContent = reason && `Not up to date. ${reason}`;
  stale.hidden = !reason;
  main.classList.toggle("stale", Boolean(reason));
}

async function update(manner = { refresh: true }) {
  const seen = changes;
  const answer = await fetchPage(location.href).catch(() => ({ reason: "The console cannot be reached." }));
  if (seen !== changes) return;
  if (answer.loggedOut && !isTyped(main)) location.replace(answer.response.url);
  else if (answer.ok) show(answer.page, manner);
  else if (answer.reason !== main.querySelector("#reason")?.textContent) markStale(answer.reason);
}

function refresh(delay) {
  clearTimeout(timer);
  const own = (timer = setTimeout(async () => {
    if (!document.hidden && !main.querySelector("[aria-busy], [data-still]")) await update();
    if (own === timer) refresh(Math.min(1.5 * delay, REFRESH_MS));
  }, delay));
}

for (const kind of ["pointerdown", "keydown", "wheel"]) {
  const note = ({ target }) => Object.assign(touched, { element: target, at: performance.now() });
  main.addEventListener(kind, note, { passive: true });
}
newer.addEventListener("click", () => update({ refresh: true, hold: false }));
document.addEventListener("visibilitychange", () => document.hidden || refresh(AFTER_CHANGE_MS));

main.addEventListener("input", ({ target }) => {
  if (target.type !== "range") return;
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(target.form))}`);
  changes += 1;
  clearTimeout(sliding);
  sliding = setTimeout(() => update({}), SLIDER_MS);
});

refresh(3 * AFTER_CHANGE_MS);
