// Sends forms without leaving the page: one at a time, in order, and each tap once.
const SETTLE_MS = 600; // a tap this soon after the page changed, on the same spot, is the second half of a double tap
const LONG_PATIENCE_MS = 180000; // for adapting the model

const unsaved = document.querySelector("#unsaved");
const failures = new Map(); // by form id: what was not saved stays on show until it is, whatever else happens
let sending = Promise.resolve();
let latest = { x: NaN, y: NaN, until: 0 };

function showFailures() {
  const [first] = failures.values();
  unsaved.hidden = !first;
  if (!first) return;
  unsaved.querySelector("p").textContent = `Not saved${failures.size > 1 ? ` (${failures.size})` : ""}. ${first.reason}`;
  unsaved.querySelector("#retry").hidden = !first.retry;
}

function isSecondTap(button) {
  const { left, right, top, bottom } = button.getBoundingClientRect();
  const { x, y, until } = latest;
  if (performance.now() < until && left <= x && x <= right && top <= y && y <= bottom) return true;
  latest = { x: (left + right) / 2, y: (top + bottom) / 2, until: Infinity };
  return false;
}

// The server takes every change any number of times, so one whose answer was lost can be sent again.
function send(form, body, button) {
  const tap = latest;
  form.setAttribute("aria-busy", "true");
  changes += 1;
  sending = sending.then(async () => {
    const patience = button.matches("[data-slow]") ? LONG_PATIENCE_MS : PATIENCE_MS;
    const answer = await fetchPage(form.action, { method: "POST", body }, patience).catch(() => null);
    changes += 1;
    form.removeAttribute("aria-busy");
    if (answer?.ok) {
      failures.delete(form.id);
      form.reset();
      form.querySelector("[data-keep]")?.removeAttribute("data-keep"); // its id is spent, so it takes the new page's
      history.replaceState(null, "", answer.response.url);
      show(answer.page);
    } else {
      const reason = answer?.reason ?? "The console cannot be reached.";
      const passing = !answer || answer.response.status >= 500;
      failures.set(form.id, { reason, retry: passing && (() => send(form, body, button)) });
      if ([404, 409].includes(answer?.response.status)) await update({});
    }
    tap.until = answer ? performance.now() + SETTLE_MS : 0;
    showFailures();
    refresh(AFTER_CHANGE_MS);
  });
}

main.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.method !== "post") return;
  event.preventDefault();
  if (submitter.dataset.confirm && !confirm(submitter.dataset.confirm)) return;
  if (!form.hasAttribute("aria-busy") && !isSecondTap(submitter)) {
    send(form, new URLSearchParams(new FormData(form, submitter)), submitter);
  }
});

unsaved.addEventListener("click", ({ target }) => {
  const [[id, { retry }]] = failures;
  if (!target.matches("button")) return;
  failures.delete(id);
  showFailures();
  if (target.id === "retry") retry();
});

// While an answer is on its way, Undo on the page still names the one before. It waits, and takes back the new one.
function undoLater() {
  if (!main.querySelector("[data-question] [aria-busy]")) return false;
  sending.then(() => failures.size || main.querySelector("#undo")?.click());
  return true;
}

main.addEventListener("click", (event) => event.target.closest("#undo") && undoLater() && event.preventDefault());

document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const key = event.key.toLowerCase();
  if ((key === " " && event.target.matches("button, summary")) || (key === "u" && undoLater())) return;
  const control = [...main.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);
  if (control) {
    event.preventDefault();
    control.click();
  }
});
