// No text from a score is given to Plotly, which would read it as markup.
const BLUE = "#0072b2", ORANGE = "#d55e00";
const SHADES = ["#fde725", "#addc30", "#5ec962", "#28ae80", "#21918c", "#2c728e", "#3b528b", "#472d7b", "#440154"]; // viridis
const DEGREES = ["1", "b2", "2", "b3", "3", "4", "#4", "5", "b6", "6", "b7", "7"];

function chart(id, traces, layout) {
  const base = { margin: { l: 48, r: 8, t: 8, b: 42 }, showlegend: false, font: { family: "system-ui, sans-serif" }, hovermode: "closest" };
  const config = { responsive: true, displaylogo: false, modeBarButtons: [["toImage"]], toImageButtonOptions: { format: "svg", filename: id } };
  return Plotly.newPlot($(id), traces, { ...base, ...layout }, config);
}

// A performance with no beat has no bars, and is placed by seconds.
const placeOf = (note) => (note.bar === null ? `${note.seconds.toFixed(1)} s` : `bar ${note.bar}`);
const axis = (text, more) => ({ title: { text, standoff: 6 }, zeroline: false, automargin: true, fixedrange: true, ...more });
// Time is numbered by bars: every first, second, fourth and so on, whichever leaves a dozen or fewer.
function timeAxis(notes, text, more) {
  if (notes[0].bar === null) return axis(text, more);
  const starts = new Map();
  for (const note of [...notes].sort((a, b) => a.onset - b.onset)) if (!starts.has(note.bar)) starts.set(note.bar, note.onset);
  const every = 2 ** Math.max(0, Math.ceil(Math.log2(starts.size / 12)));
  const marked = [...starts].filter(([bar]) => (bar - 1) % every === 0);
  return axis("bar", { tickvals: marked.map(([, onset]) => onset), ticktext: marked.map(([bar]) => `${bar}`), ...more });
}
const lines = (points, line) => ({ mode: "lines", hoverinfo: "skip", line, ...points });
const joined = (paths) => ({ x: paths.flatMap((path) => [...path.map(([x]) => x), null]), y: paths.flatMap((path) => [...path.map(([, y]) => y), null]) });
// In a long piece, short notes are drawn longer than they are, or they would vanish.
const strokes = (notes, end = 0) => joined(notes.map((note) => [[note.onset, note.pitch], [note.onset + Math.max(0.92 * note.duration, end / 600), note.pitch]]));

function drawRoll(notes, regions, nameOf) {
  const melody = notes.filter((note) => note.information !== null);
  const pitches = [...new Set(notes.map((note) => note.pitch))].sort((a, b) => a - b);
  const [low, high] = [pitches[0], pitches.at(-1)];
  const end = notes.reduce((latest, note) => Math.max(latest, note.onset + note.duration), 0);
  const width = Math.min(Math.max(210 / (high - low + 6), 2), 12);
  const ticks = pitches.filter((_, place) => place % Math.ceil(pitches.length / 8) === 0);
  const keys = [...new Set(regions.map((region) => region.name))];
  const bands = regions.map((region, place) => ({ ...region, stop: regions[place + 1]?.onset ?? end }));
  return chart("roll", [
    lines(strokes(notes.filter((note) => note.information === null), end), { color: "#98a2b0", width }),
    {
      // Unseen points, for the pointer and the colour bar.
      mode: "markers", x: melody.map((note) => note.onset + note.duration / 2), y: melody.map((note) => note.pitch),
      hovertext: melody.map((note) => `${note.name}, ${placeOf(note)}: ${note.information} bits`), hoverinfo: "text",
      marker: {
        color: melody.map((note) => note.information), colorscale: SHADES.map((shade, bits) => [bits / 8, shade]), cmin: 0, cmax: 8, size: 0.1,
        colorbar: { title: { text: "surprisal (bits)", side: "right" }, thickness: 10, xpad: 2, outlinewidth: 0 },
      },
    },
    lines({ x: [], y: [] }, { color: ORANGE, width: width + 9 }),
    ...SHADES.map((color, bits) => lines(strokes(melody.filter((note) => Math.min(Math.round(note.information), 8) === bits), end), { color, width: width + 3 })),
  ], {
    margin: { l: 48, r: 8, t: 22, b: 42 },
    xaxis: timeAxis(notes, "time (seconds)", { range: [notes[0].onset, end], fixedrange: false, showgrid: false }),
    yaxis: axis("pitch", { range: [low - 2, high + 2], tickvals: ticks, ticktext: ticks.map(nameOf), showgrid: false }),
    shapes: bands.map((band) => ({
      type: "rect", layer: "below", x0: band.onset, x1: band.stop, yref: "paper", y0: 0, y1: 1, line: { width: 0 }, opacity: 0.1,
      fillcolor: [BLUE, "#e69f00", "#009e73", "#cc79a7", ORANGE, "#444"][keys.indexOf(band.name) % 6],
    })),
    annotations: bands.filter((band) => (band.stop - band.onset) * $("roll").clientWidth > 36 * end).map((band) => ({
      x: (band.onset + band.stop) / 2, y: 1, yref: "paper", yanchor: "bottom", showarrow: false,
      text: band.name.replace(" major", "").replace(" minor", "m"),
    })),
  });
}

// Returns the network's geometry, for lighting parts of it up.
function drawNetwork(pitches, edges, nameOf) {
  const place = new Map(pitches.map((pitch, i) => [pitch, [Math.sin, Math.cos].map((f) => f((2 * Math.PI * i) / pitches.length))]));
  const curve = ({ source, target }) => {
    const [[ax, ay], [bx, by]] = [place.get(source), place.get(target)];
    const swing = Math.max(0.16, 0.2 / Math.hypot(bx - ax, by - ay));
    const [cx, cy] = [(ax + bx) / 2 + swing * (by - ay), (ay + by) / 2 - swing * (bx - ax)];
    return Array.from({ length: 11 }, (_, i) => i / 10).map((t) => [
      (1 - t) ** 2 * ax + 2 * t * (1 - t) * cx + t * t * bx, (1 - t) ** 2 * ay + 2 * t * (1 - t) * cy + t * t * by,
    ]);
  };
  const most = Math.max(1, ...edges.map((edge) => edge.count));
  const weight = (edge) => Math.round(4 * Math.sqrt(edge.count / most));
  const degree = pitches.map((pitch) => edges.filter((edge) => edge.source === pitch || edge.target === pitch).length);
  const room = Math.min(44, (2.1 * Math.min($("network").clientWidth, $("network").clientHeight)) / pitches.length);
  const spots = (some) => ({ x: some.map((pitch) => place.get(pitch)[0]), y: some.map((pitch) => place.get(pitch)[1]) });
  const hidden = { visible: false, range: [-1.2, 1.2], fixedrange: true };
  const curves = edges.map(curve);
  const drawn = chart("network", [
    ...[0, 1, 2, 3, 4].map((w) => lines(joined(curves.filter((_, i) => weight(edges[i]) === w)), { width: 0.5 + 0.2 * w * w, color: `rgba(50,64,90,${0.12 + 0.16 * w})` })),
    {
      mode: "markers", x: curves.map((path) => path[5][0]), y: curves.map((path) => path[5][1]), customdata: edges, hoverinfo: "text",
      hovertext: edges.map((edge) => `${nameOf(edge.source)} to ${nameOf(edge.target)}: ${edge.count} times`),
      marker: {
        symbol: "triangle-up", color: edges.map((edge) => `rgba(50,64,90,${0.15 + 0.2 * weight(edge)})`), line: { width: 0 },
        size: edges.map((edge) => 4 + 1.6 * weight(edge)),
        angle: curves.map((path) => (Math.atan2(path[6][0] - path[4][0], path[6][1] - path[4][1]) * 180) / Math.PI),
      },
    },
    lines({ x: [], y: [] }, { color: ORANGE, width: 4 }),
    { mode: "markers", x: [], y: [], hoverinfo: "skip", marker: { color: ORANGE, size: room + 9 } },
    {
      mode: "markers+text", ...spots(pitches), text: room > 13 ? pitches.map(nameOf) : [], textfont: { size: Math.min(0.42 * room, 13) },
      customdata: pitches.map((pitch) => ({ pitch })), hoverinfo: "text", hovertext: pitches.map(nameOf),
      marker: { color: "#cfe6f5", opacity: 1, line: { color: BLUE, width: 1 }, size: degree.map((k) => room * (0.7 + (0.35 * k) / Math.max(1, ...degree))) },
    },
  ], { margin: { l: 0, r: 0, t: 0, b: 0 }, xaxis: hidden, yaxis: { ...hidden, scaleanchor: "x" } });
  return { drawn, curve, spots, overlays: [6, 7] };
}

function drawSummaries({ degrees, course, styles, notes }) {
  const z = DEGREES.map(() => DEGREES.map(() => 0));
  for (const move of degrees) z[move.source][move.target] = move.probability;
  chart("degrees", [{
    type: "heatmap", z, x: DEGREES, y: DEGREES, zmin: 0, zmax: 1, colorscale: [[0, "#f7fbff"], [0.4, "#6baed6"], [1, "#08306b"]],
    colorbar: { title: { text: "probability", side: "right" }, thickness: 10, outlinewidth: 0 }, hovertemplate: "%{y} to %{x}: %{z}<extra></extra>",
  }], { xaxis: axis("to degree", { type: "category", dtick: 1, tickangle: 0 }), yaxis: axis("from degree", { type: "category", dtick: 1, autorange: "reversed" }) });
  chart("course", [["entropy", "entropy", BLUE, "solid"], ["kl_divergence", "divergence", ORANGE, "dot"]].map(([column, name, color, dash]) => ({
    name, mode: "lines+markers", marker: { size: 4 }, x: course.map((row) => row.middle), y: course.map((row) => row[column]), line: { color, dash },
  })), { showlegend: true, legend: { orientation: "h", y: 1, yanchor: "bottom" }, xaxis: timeAxis(notes, "middle of window (quarter notes)"), yaxis: axis("bits", { rangemode: "tozero" }) });
  chart("styles", [{ type: "bar", orientation: "h", y: Object.keys(styles), x: Object.values(styles), marker: { color: BLUE }, hoverinfo: "x" }],
    { xaxis: axis("share of that style's own pieces that are less typical", { range: [0, 1] }), yaxis: axis("", { autorange: "reversed" }) });
}
