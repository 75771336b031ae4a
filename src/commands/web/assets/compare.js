// Runs a comparison, and steps through it. The server draws and escapes all that is put in.

const [choice, doing, comparison] = ["choice", "doing", "comparison"].map((id) => document.getElementById(id));

// Each is a run and one of its rows. After a run's last row comes one with none, for its notes.
let frames = [];
let place = 0;
let running;

async function run() {
  const { lesson, replicas } = choice.elements;
  if (lesson.options.length === 0) return;
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(choice))}`);
  running?.abort();
  const { signal } = (running = new AbortController());
  frames = [];
  comparison.replaceChildren();
  doing.textContent = "Building and running the server. A first build takes a minute or two…";
  try {
    const response = await fetch(`compare/${replicas.value}/${lesson.value}`, { method: "POST", signal });
    const text = await response.text();
    doing.textContent = response.ok ? "" : text;
    if (response.ok) comparison.innerHTML = text;
  } catch {
    if (!signal.aborted) doing.textContent = "workbook web has stopped. Start it again, and open the address that it prints.";
    return;
  }
  frames = [...comparison.querySelectorAll(".run")].flatMap((run) => {
    const rows = [...run.querySelectorAll(".row")].sort((a, b) => a.dataset.turn - b.dataset.turn);
    return [...rows, null].map((row) => ({ run, row }));
  });
  go(0);
  // The arrow keys would otherwise go on changing the choice.
  document.getElementById("forward")?.focus({ preventScroll: true });
}

function go(to) {
  if (frames.length === 0) return;
  place = Math.max(0, Math.min(to, frames.length - 1));
  const { run, row } = frames[place];
  frames.forEach((frame, at) => {
    frame.run.hidden = frame.run !== run;
    frame.row?.classList.toggle("later", at > place);
    frame.row?.classList.toggle("selected", at === place);
  });
  run.classList.toggle("finished", !row);
  const own = frames.filter((frame) => frame.run === run);
  document.getElementById("place").textContent = row
    ? `Message ${own.indexOf(frames[place]) + 1} of ${own.length - 1}`
    : `All ${own.length - 1} messages`;
  if (!row) return;
  const heading = document.createElement("h3");
  heading.textContent = `${row.closest(".era").querySelector("h3").textContent} · ${row.querySelector(".unseen").textContent}`;
  run.querySelector(".current").replaceChildren(heading, row.querySelector(".message").cloneNode(true));
  row.scrollIntoView({ block: "nearest" });
}

const endOfRun = () => frames.findIndex((frame, at) => at >= place && !frame.row);
const startOfRun = () => frames.findIndex((frame) => frame.run === frames[place].run);

comparison.addEventListener("click", (event) => {
  const row = event.target.closest(".row");
  const to = row
    ? frames.findIndex((frame) => frame.row === row)
    : { back: place - 1, forward: place + 1, whole: endOfRun() }[event.target.id];
  if (to === undefined) return;
  // A message is shown beside the diagrams, and not inside one.
  event.preventDefault();
  go(to);
});

addEventListener("keydown", (event) => {
  if (frames.length === 0 || event.target.matches("select") || event.ctrlKey || event.metaKey || event.altKey) return;
  // A presenter's remote sends Page Up and Page Down.
  const moves = { ArrowRight: place + 1, PageDown: place + 1, ArrowLeft: place - 1, PageUp: place - 1 };
  const to = { ...moves, Home: startOfRun(), End: endOfRun() }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  go(to);
});

choice.addEventListener("submit", (event) => {
  event.preventDefault();
  run();
});

for (const [name, value] of new URLSearchParams(location.search)) {
  const select = choice.elements.namedItem(name);
  if (select && [...select.options].some((option) => option.value === value)) select.value = value;
}
run();
