// The zoomable spectrum, with its components and residuals.
"use strict";

const [USED, BAD, EXCLUDED, CLIPPED] = [0, 1, 2, 3]; // quasarfit.result.Pixel
const LABEL_ROOM_PX = 14;
// The window and the parts that the reader chose are kept from one object to the next.
const chart = { spectrum: null, window: null, visible: new Map([["Error", "legendonly"]]) };

function runningMean(values, width) {
  const half = (width - 1) / 2;
  return values.map((value, i) => {
    if (Number.isNaN(value) || !half) return value;
    const near = values.subarray(Math.max(0, i - half), i + half + 1).filter(Number.isFinite);
    return near.reduce((a, b) => a + b, 0) / near.length;
  });
}

function curveTraces(spectrum) {
  const [wave, flux, error] = [spectrum.wave, spectrum.flux, spectrum.error].map((packed) => unpack(packed));
  const pixels = unpack(spectrum.pixels, Uint8Array);
  const parts = spectrum.parts.map((part) => ({ ...part, flux: unpack(part.flux) }));
  const model = wave.map((_, i) => parts.reduce((sum, part) => sum + part.flux[i], 0));
  const where = (values, keep) => values.map((value, i) => (keep(pixels[i], value) ? value : NaN));
  const residual = where(flux.map((value, i) => (value - model[i]) / error[i]), (code) => code === USED);
  const smoothing = Number(byId("smoothing").value);
  const withGaps = (values) => {
    const list = Array.from(values);
    for (const index of [...spectrum.gaps].reverse()) list.splice(index, 0, NaN);
    return list;
  };
  const x = withGaps(wave);
  const trace = (name, values, line, options = {}) => {
    const shown = { name, legendgroup: name, visible: chart.visible.get(name) ?? true };
    return { x, y: withGaps(values), yaxis: "y3", mode: "lines", line, hovertemplate: "%{x:.1f} Å, %{y:.4g}", ...shown, ...options };
  };
  const partTrace = ({ label, colour, dashed, flux: values }) => {
    const seen = where(values, (code, value) => code !== EXCLUDED && Math.abs(value) > 0.01 * spectrum.noise);
    return trace(plain(label), seen, { color: colour, width: 1.3, dash: dashed ? "5px,3px" : "solid" });
  };
  const below = { yaxis: "y2", showlegend: false };
  const crosses = { mode: "markers", marker: { symbol: "x-thin", size: 6, line: { width: 1, color: "#333" } } };
  return [
    trace("Data", runningMean(where(flux, (code) => code !== BAD), smoothing), { color: "#555", width: 0.7 }),
    trace("Error", error, { color: "#aaa", width: 0.7 }),
    ...parts.map(partTrace),
    trace(spectrum.model.label, where(model, (code) => code !== EXCLUDED), { color: spectrum.model.colour, width: 1.6 }),
    ...(pixels.includes(CLIPPED) ? [trace("Clipped", where(flux, (code) => code === CLIPPED), {}, crosses)] : []),
    trace("Residual", residual, { color: "#bbb", width: 0.6 }, below),
    trace("Mean residual", runningMean(residual, Math.max(smoothing, 9)), { color: "#333", width: 0.9 }, below),
  ];
}

// Bands are one filled trace on a hidden 0 to 1 axis: the legend can hide them, and hundreds cost nothing.
function bandTrace(name, colour, spans, height = 1) {
  return {
    name,
    x: spans.flatMap(([low, high]) => [low, low, high, high, null]),
    y: spans.flatMap(() => [0, height, height, 0, null]),
    mode: "none",
    fill: "toself",
    fillcolor: colour,
    hoverinfo: "skip",
    visible: chart.visible.get(name) ?? true,
  };
}

function bandTraces({ shades, misfits, model }) {
  const bands = shades.map(({ label, colour, spans }) => bandTrace(label, colour, spans));
  return [...bands, bandTrace("Misfit", model.colour, misfits, 0.012)].filter((band) => band.x.length);
}

function lineLabels([low, high]) {
  const room = ((high - low) * LABEL_ROOM_PX) / byId("spectrum").clientWidth;
  const kept = [];
  for (const line of chart.spectrum.lines) {
    const free = kept.every((other) => Math.abs(other.wave - line.wave) > room);
    if (free && line.wave > low + room && line.wave < high) kept.push(line);
  }
  const text = { y: 0.995, yref: "paper", xanchor: "right", yanchor: "top", textangle: -90, showarrow: false, borderpad: 0 };
  const rule = { type: "line", y0: 0.25, y1: 1, yref: "paper", layer: "below", line: { color: "#e2e5ea", width: 1 } };
  return {
    annotations: kept.map(({ wave, label }) => ({ ...text, x: wave, text: plain(label), font: { size: 11 } })),
    shapes: kept.map(({ wave }) => ({ ...rule, x0: wave, x1: wave })),
  };
}

function spectrumLayout({ span, flux: [bottom, top], residual }) {
  return {
    font: PLOT_FONT,
    margin: { l: 62, r: 8, t: 40, b: 42 },
    legend: { orientation: "h", x: 0, y: 1.005, yanchor: "bottom", tracegroupgap: 0 },
    hovermode: "closest",
    xaxis: { ...PLOT_AXIS, anchor: "y2", mirror: "all", range: [...span], title: { text: "Rest wavelength (Å)" }, tickformat: "~f" },
    yaxis: { domain: [0, 1], range: [0, 1], visible: false, fixedrange: true }, // first, so the bands lie beneath
    yaxis3: { ...PLOT_AXIS, domain: [0.25, 1], zeroline: true, zerolinecolor: "#ccc", range: [bottom, top + 0.12 * (top - bottom)], title: { text: `f<sub>λ</sub> (${chart.spectrum.unit})` } },
    yaxis2: { ...PLOT_AXIS, domain: [0, 0.23], range: [-residual, residual], title: { text: "Residual (σ)" }, zeroline: true, zerolinecolor: chart.spectrum.model.colour },
    plot_bgcolor: "rgba(0,0,0,0)",
    ...lineLabels(span),
  };
}

function drawSpectrum(spectrum = chart.spectrum) {
  const first = !chart.spectrum;
  chart.spectrum = spectrum;
  const shown = spectrum.windows.find(({ label }) => label === chart.window) ?? spectrum.windows[0];
  const button = ({ label }) => {
    const onclick = () => ((chart.window = label), drawSpectrum());
    return element("button", { onclick, ariaPressed: String(label === shown.label) }, label);
  };
  byId("windows").replaceChildren(...spectrum.windows.map(button));
  const node = byId("spectrum");
  Plotly.react(node, [...curveTraces(spectrum), ...bandTraces(spectrum)], spectrumLayout(shown), { ...PLOT_CONFIG, doubleClick: false });
  if (first) listenTo(node);
}

function listenTo(node) {
  node.on("plotly_doubleclick", () => drawSpectrum());
  node.on("plotly_restyle", () => node.data.forEach(({ name, visible }) => chart.visible.set(name, visible)));
  node.on("plotly_relayout", (change) => {
    if (Object.keys(change).some((key) => key.startsWith("xaxis"))) Plotly.relayout(node, lineLabels(node.layout.xaxis.range));
  });
  byId("smoothing").onchange = (event) => {
    event.target.blur(); // so that the arrow keys step through objects again
    Plotly.react(node, [...curveTraces(chart.spectrum), ...bandTraces(chart.spectrum)], node.layout);
  };
}
