// Every page works without this. It adds playback in place, keys, forms that keep the page still, and fresh figures.
const REFRESH_MS = 15000;
const AFTER_CHANGE_MS = 1500; // and then ever less often; alerting judges a rejection within 1 to 5 s
const BETWEEN_MS = 250; // of sounds that play in a row

const main = document.querySelector("main");
const problem = document.querySelector("#problem");
const audio = new Audio(); // one element: a phone lets it play unasked once a tap has started it
let playlist = [];
let changes = 0;
let busy = false;
let timer;

function complain(text) {
  problem.textContent = text;
  problem.hidden = !text;
}

function play(...players) {
  main.querySelector(".playing")?.classList.remove("playing");
  const [player, ...rest] = players;
  playlist = rest;
  if (!player) return;
  audio.src = player.href;
  audio.play().then(
    () => {
      player.style.setProperty("--lasts", `${audio.duration}s`);
      player.classList.add("playing");
      player.scrollIntoView({ block: "nearest" });
    },
    (error) => error.name === "NotSupportedError" && complain("That clip could not be fetched."),
  );
}

function arrive() {
  main.querySelector("#play-all")?.removeAttribute("hidden");
  const first = main.querySelector("[data-autoplay]");
  if (first) play(first);
}

// The page that the server answers with. Any other answer is thrown, as its reason.
async function fetchPage(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The console cannot be reached.");
  });
  const html = (await response.text()).replace(/<style.*?<\/style>/s, ""); // its nonce is not this page's
  const page = new DOMParser().parseFromString(html, "text/html");
  if (response.status === 401 || page.querySelector("#password")) location.reload();
  if (!response.ok) throw new Error(page.querySelector("#reason")?.textContent ?? `Error ${response.status}.`);
  return page;
}

// Pictures that are already loaded, and notes that are being typed, move over to the new page.
function replace(old, fresh, sent) {
  const focused = document.activeElement.id;
  for (const image of fresh.querySelectorAll("img")) {
    const loaded = [...old.querySelectorAll("img")].find((one) => one.src === image.src);
    if (loaded) image.replaceWith(loaded);
  }
  for (const note of old.querySelectorAll("input[name=note]")) {
    if (note.form !== sent) fresh.querySelector(`#${CSS.escape(note.id)}`)?.setAttribute("value", note.value);
  }
  old.className = fresh.className;
  old.replaceChildren(...fresh.childNodes);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function refresh(delay) {
  clearTimeout(timer);
  timer = setTimeout(async () => {
    const [seen, own] = [changes, timer];
    const live = [...main.querySelectorAll("[data-live]:not([data-live] *)")];
    try {
      const page = live.length && !document.hidden && !busy && (await fetchPage(location.href));
      if (page && seen === changes) {
        for (const old of live) {
          const fresh = page.getElementById(old.id);
          const typing = document.activeElement.name === "note" && old.contains(document.activeElement);
          if (fresh && !typing && fresh.outerHTML !== old.outerHTML) replace(old, fresh);
        }
        document.title = page.title;
        if (problem.textContent.startsWith("Not up to date")) complain("");
      }
    } catch (error) {
      complain(`Not up to date. ${error.message}`);
    }
    if (own === timer) refresh(Math.min(1.5 * delay, REFRESH_MS));
  }, delay);
}

// Changes are sent one at a time and in order. A second answer to a question that has been answered is dropped.
let sending = Promise.resolve();
main.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  const body = new URLSearchParams(new FormData(form, submitter));
  const label = submitter?.dataset.busy && submitter.textContent;
  if (label) submitter.textContent = submitter.dataset.busy;
  sending = sending.then(async () => {
    changes += 1;
    busy = true;
    try {
      replace(main, (await fetchPage(form.action, { method: "POST", body })).querySelector("main"), form);
      complain("");
      arrive();
    } catch (error) {
      complain(`Not saved. ${error.message}`);
      form.ariaBusy = "false";
      if (label) submitter.textContent = label;
    }
    busy = false;
    refresh(AFTER_CHANGE_MS);
  });
});

main.addEventListener("click", (event) => {
  const player = event.target.closest("a.player");
  if (player) {
    event.preventDefault();
    play(player);
  } else if (event.target.id === "play-all") {
    play(...main.querySelectorAll("a.player"));
  }
});

audio.addEventListener("ended", () => {
  const rest = playlist;
  setTimeout(() => rest === playlist && play(...rest), BETWEEN_MS);
});

document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (event.key === " " && event.target.matches("button")) return;
  const control = [...main.querySelectorAll("[data-key]")].find((one) => one.dataset.key === event.key.toLowerCase());
  if (control) {
    event.preventDefault();
    control.click();
  }
});

document.addEventListener("visibilitychange", () => document.hidden || refresh(AFTER_CHANGE_MS));

arrive();
refresh(3 * AFTER_CHANGE_MS);
