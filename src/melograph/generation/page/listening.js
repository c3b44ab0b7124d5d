// About three notes a second.
const SECONDS_A_NOTE = 0.35;
const byId = (id) => document.getElementById(id);
const players = [...document.querySelectorAll(".play")];
const choices = [...document.querySelectorAll("#choose button")];
const heard = new Set();
let answers = {};
let playing = null;
let hasStorage = true;

const answered = () => Object.keys(answers).length;

// The browser's storage is the one record, so that all tabs share it. Without it, this tab's copy must do.
function load() {
  try {
    if (hasStorage) answers = JSON.parse(localStorage.getItem(test.trials) ?? "{}");
  } catch {
    hasStorage = false;
  }
}

function show() {
  const done = answered() === test.pairs.length;
  byId("progress").textContent = done ? "Finished. Please save your answers." : `Pair ${answered() + 1} of ${test.pairs.length}`;
  byId("playing").textContent = playing === null ? "" : `Playing ${"AB"[playing]}`;
  for (const id of ["listen", "choose"]) byId(id).hidden = done;
  for (const button of choices) button.disabled = heard.size < 2;
  players.forEach((button, side) => button.setAttribute("aria-pressed", side === playing));
  byId("remark").textContent = hasStorage ? "" : "This browser keeps no progress. Save your answers before you close the page.";
  byId("stop").disabled = playing === null;
  for (const id of ["undo", "restart"]) byId(id).disabled = !answered();
}

function stop() {
  sound.stop();
  playing = null;
  show();
}

function turnToPair() {
  heard.clear();
  stop();
}

// A change is made only to what this tab shows. If another tab has moved on, this one follows it instead.
function change(edit) {
  const shown = JSON.stringify(answers);
  load();
  if (JSON.stringify(answers) === shown) {
    edit();
    keep();
  }
  turnToPair();
  (answered() < test.pairs.length ? players[0] : byId("save")).focus();
}

function keep() {
  try {
    localStorage.setItem(test.trials, JSON.stringify(answers));
  } catch {
    hasStorage = false;
  }
}

players.forEach((button, side) => {
  button.onclick = () => {
    const notes = test.pairs[answered()][side];
    const pace = (SECONDS_A_NOTE * (notes.length - 1)) / Math.max(notes.at(-1)[1] - notes[0][1], 1);
    sound.play(notes.map(([pitch, onset, length]) => [pitch, onset * pace, (onset + length) * pace]), () => {}, stop);
    playing = side;
    heard.add(side);
    show();
  };
});
choices.forEach((button, side) => {
  button.onclick = () => change(() => (answers[answered() + 1] = "AB"[side]));
});
byId("stop").onclick = stop;
byId("undo").onclick = () => change(() => delete answers[answered()]);
// A page cannot know whether a download worked, so saving erases nothing.
byId("save").onclick = () => {
  load();
  download("answers.json", "application/json", JSON.stringify({ version: test.version, trials: test.trials, judge: "human", answers }));
};
byId("restart").onclick = () => {
  if (confirm("Erase these answers? First make sure that their file was saved.")) change(() => (answers = {}));
};
addEventListener("storage", (event) => {
  if (event.key !== test.trials) return;
  load();
  turnToPair();
});
load();
show();
