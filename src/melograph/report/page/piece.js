const records = (columns) => (columns ? Object.values(columns)[0].map((_, i) => Object.fromEntries(Object.entries(columns).map(([name, values]) => [name, values[i]]))) : []);

// Gives each note `before`, the notes of the last step in its part.
function linked(notes) {
  let before = [], step = [];
  for (const note of notes) {
    if (note.opens) [before, step] = [note.opens === 2 ? [] : step, []];
    step.push(note);
    note.before = before;
  }
  return notes.sort((a, b) => a.seconds - b.seconds);
}

function findings(row, detail, notes) {
  const against = (value, chance, p) => `${value.toFixed(2)} bits, against ${chance?.toFixed(2)} by chance (p = ${p?.toFixed(2)})`;
  const said = row.kl_divergence === null ? [`It cannot be measured: ${row.reason}.`] : [
    `A step between notes carries ${against(row.entropy, row.entropy_random, row.entropy_random_p)}.`,
    `A listener's picture of it errs by ${against(row.kl_divergence, row.kl_divergence_rewired, row.kl_divergence_rewired_p)}.`,
  ];
  if (!detail) return [...said, "It has no notes to show here, or too many."];
  const peak = notes.reduce((a, b) => (b.information > a.information ? b : a));
  const { predicted, unfamiliar, trained_on } = detail.style;
  said.push(`Its most surprising note is the ${peak.name} ${peak.bar === null ? "at" : "in"} ${placeOf(peak)} (${peak.information} bits).`);
  if (trained_on) said.push("It is one of the pieces from which the six built-in styles were learned.");
  else if (unfamiliar) said.push("It resembles none of the six built-in styles.");
  else if (predicted !== null) said.push(`Of the six built-in styles, it is most like ${predicted}.`);
  return said;
}

function showEdits(edits, nameOf) {
  const effects = { note_change: "at that note", surprisal_change: "whole melody", entropy_change: "entropy", kl_divergence_change: "divergence" };
  const known = Object.keys(effects).filter((name) => name in (edits[0] ?? {}));
  const heading = (text) => element("th", { className: text === "edit" ? "" : "number" }, text);
  const places = edits[0]?.bar === null ? ["seconds"] : ["bar", "beat"];
  $("edits").replaceChildren(
    element("tr", {}, ...[...places, "edit", ...known.map((name) => effects[name])].map(heading)),
    ...edits.map((edit) => element("tr", {}, ...places.map((name) => (name === "bar" ? cell(edit.bar, 0) : cell(edit[name]))), cell(`${edit.name} to ${nameOf(edit.replacement)}`), ...known.map((name) => cell(edit[name])))),
  );
}

async function showPiece(row, detail) {
  const notes = linked(records(detail?.notes));
  const pitches = [...new Set(notes.map((note) => note.pitch))].sort((a, b) => a - b);
  const nameOf = (pitch) => {
    const like = pitches.findIndex((other) => (other - pitch) % 12 === 0);
    return detail.names[like].replace(/-?\d+$/, (octave) => Number(octave) + (pitch - pitches[like]) / 12);
  };
  $("name").textContent = row.title ?? row.piece;
  const key = detail && `${detail.key[0]} (${detail.key[1] === "estimate" ? "estimated" : "stated"})`;
  $("about").textContent = [row.title && row.title !== row.piece && row.piece, row.label, key].filter(Boolean).join(" \u00b7 ");
  $("findings").replaceChildren(...findings(row, detail, notes).map((text) => element("li", {}, text)));
  $("views").hidden = !detail;
  if (!detail) return;
  const network = drawNetwork(pitches, records(detail.edges), nameOf);
  drawSummaries({ degrees: records(detail.degrees), course: records(detail.course), styles: detail.styles, notes });
  showEdits(records(detail.edits), nameOf);
  await Promise.all([network.drawn, drawRoll(notes, records(detail.regions), nameOf)]);

  function light(some, moves, nodes) {
    const [roll, arcs, spots] = [strokes(some), joined(moves.map(network.curve)), network.spots(nodes)];
    Plotly.restyle($("roll"), { x: [roll.x], y: [roll.y] }, [2]);
    Plotly.restyle($("network"), { x: [arcs.x, spots.x], y: [arcs.y, spots.y] }, network.overlays);
  }
  function point({ pitch, source, target } = {}) {
    if (sound.timer) return;
    const from = (note) => (note.pitch === target ? note.before.filter((other) => other.pitch === source) : []);
    const some = notes.flatMap((note) => (note.pitch === pitch ? [note] : from(note).flatMap((other) => [other, note])));
    light(some, source === undefined ? [] : [{ source, target }], [pitch, source, target].filter((one) => one !== undefined));
    $("status").textContent = some.length ? `${some.length} notes` : "";
  }
  // Restyling the chart under the pointer makes it report the same hover again.
  let pointed = null;
  $("network").on("plotly_hover", ({ points }) => pointed !== (pointed = JSON.stringify(points[0].customdata)) && point(points[0].customdata));
  $("network").onpointerleave = () => point(((pointed = null), undefined));
  $("light").replaceChildren(element("option", { value: "" }, "no note"), ...pitches.map((pitch) => element("option", { value: pitch }, nameOf(pitch))));
  $("light").onchange = () => point($("light").value ? { pitch: Number($("light").value) } : undefined);

  let sounding = "";
  function follow(now) {
    const some = notes.filter((note) => note.seconds <= now && now < note.until);
    if (sounding === (sounding = some.map((note) => [note.pitch, note.onset]).join()) || !some.length) return;
    const moves = some.flatMap((note) => note.before.map(({ pitch }) => ({ source: pitch, target: note.pitch })));
    light(some, moves.filter((move) => move.source !== move.target), some.map((note) => note.pitch));
    $("status").textContent = placeOf(some.at(-1));
  }
  function rest() {
    sound.stop();
    $("play").textContent = "Play";
    point();
  }
  $("play").onclick = () => {
    if (sound.timer) return rest();
    $("play").textContent = "Stop";
    sound.play(notes.map((note) => [note.pitch, note.seconds, note.until]), follow, rest);
  };
  rest();
}
