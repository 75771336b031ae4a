// Keeps the verdict beside a lesson up to date. The server draws and escapes all that is put in.

const [panel, verdict, doing] = ["panel", "verdict", "doing"].map((id) => document.getElementById(id));
const lesson = panel.dataset.lesson;
const GONE = "workbook web has stopped. Start it again, and open the address that it prints.";
const KEYS = { h: "#hint", c: "#check", t: "#to-task", n: "#next" };

let events;
let version;
let seeksHint = false;

function say(words) {
  if (doing.textContent !== words) doing.textContent = words;
  verdict.classList.toggle("stale", words !== "");
}

// The response, or nothing once the page has said why not.
async function ask(method, path) {
  const response = await fetch(path, { method }).catch(() => null);
  if (response?.ok) return response;
  say(response ? await response.text() : GONE);
}

function show(update) {
  if (update.lesson !== lesson) {
    if (update.turned_from === lesson) {
      // Another update would start the way there again.
      events.close();
      location.assign(update.page);
    } else {
      say(`Another page has turned to ${update.lesson}. Check brings this lesson back.`);
    }
    return;
  }
  say(update.doing ?? "");
  if (update.version === version) return;
  version = update.version;
  verdict.innerHTML = update.html;
  if (update.passed !== null) {
    document.querySelector(".score progress").value = update.passed;
    document.getElementById("passed").textContent = update.passed;
  }
  if (seeksHint) {
    [...verdict.querySelectorAll(".hint")].at(-1)?.focus();
    seeksHint = false;
  } else {
    panel.scrollTop = 0;
  }
  // After a pass there is no failing step to draw, so the first one is.
  verdict.querySelector(".passed ~ .steps details")?.setAttribute("open", "");
}

// A browser has only six connections to a server, so a page that is out of sight gives up its own.
function listen() {
  events?.close();
  if (document.hidden) return;
  let isFirst = true;
  events = new EventSource("events");
  events.onerror = () => say(GONE);
  events.onmessage = ({ data }) => {
    const update = JSON.parse(data);
    // A page that comes into sight takes the check, unless it has it or is to follow a save.
    const hasIt = update.lesson === lesson && Boolean(update.html || update.doing);
    const follows = version !== undefined && update.turned_from === lesson;
    const needsCheck = isFirst && !hasIt && !follows;
    isFirst = false;
    if (needsCheck) check();
    else show(update);
  };
}

function check() {
  return ask("POST", `check/${lesson}`);
}

async function loadStep(details) {
  const response = await ask("GET", `steps/${lesson}/${details.dataset.step}`);
  if (response) details.lastElementChild.innerHTML = await response.text();
}

// `toggle` does not bubble.
verdict.addEventListener(
  "toggle",
  ({ target }) => {
    if (target.open && target.dataset.step && !target.lastElementChild.hasChildNodes()) loadStep(target);
  },
  true,
);

panel.addEventListener("click", ({ target }) => {
  const button = target.closest("button")?.id;
  if (button === "check") check();
  if (button === "to-task") document.querySelector(".task")?.scrollIntoView();
  if (button === "hint") {
    seeksHint = true;
    ask("POST", `hint/${lesson}`);
  }
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (KEYS[event.key] && !event.repeat) document.querySelector(KEYS[event.key])?.click();
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const all = [...verdict.querySelectorAll("summary")].filter((one) => one.checkVisibility());
  if (by && all.includes(event.target)) {
    all[all.indexOf(event.target) + by]?.focus();
    event.preventDefault();
  }
});

// In a narrow window the panel is below the text, and a button leads to it until it is in sight.
const toPanel = document.querySelector(".to-panel");
new IntersectionObserver((entries) => (toPanel.hidden = entries.at(-1).isIntersecting)).observe(panel);

document.addEventListener("visibilitychange", listen);
// Going back to a page is choosing its lesson again.
addEventListener("pagehide", () => (version = undefined));
listen();
