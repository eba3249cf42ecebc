// The overview: three charts, and the counts of flags and failures.
"use strict";

const MOST_POINTS = 3000;
const MOST_FAILURES = 12;
const MARKERS = {
  ok: { name: "reliable", color: "#0072B2", symbol: "circle" },
  unreliable: { name: "unreliable", color: "#D55E00", symbol: "diamond" },
};

function chartLayout(xaxis, yaxis) {
  return {
    font: PLOT_FONT,
    margin: { l: 56, r: 10, t: 28, b: 44 },
    xaxis: { ...PLOT_AXIS, ...xaxis },
    yaxis: { ...PLOT_AXIS, ...yaxis },
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom" },
    hovermode: "closest",
  };
}

function drawScatter(id, x, y, layout, guides) {
  const chart = byId(id);
  const all = x && y ? catalog.order.filter((row) => Number.isFinite(x[row] + y[row])) : [];
  if (!all.length) return chart.append(element("p", { className: "quiet" }, "No row has these values."));
  const rows = all.filter((row) => scrambled(row) / 2 ** 32 < MOST_POINTS / all.length);
  const note = rows.length < all.length ? `a random ${counted(rows.length)} of ${counted(all.length)}` : "click a point to open it";
  chart.parentNode.querySelector("h2 span").textContent = note;
  const traces = Object.entries(MARKERS).map(([status, { name, color, symbol }]) => {
    const own = Array.from(rows).filter((row) => textAt("status", row) === status);
    return {
      name,
      mode: "markers",
      x: own.map((row) => x[row]),
      y: own.map((row) => y[row]),
      customdata: own,
      text: own.map((row) => plain(catalog.id[row])),
      hovertemplate: "%{text}<br>%{x:.2f}, %{y:.2f}<extra></extra>",
      marker: { color, symbol, size: rows.length > 1000 ? 4 : 6, opacity: 0.65 },
    };
  });
  const xs = Array.from(rows, (row) => x[row]);
  Plotly.newPlot(chart, [...guides(Math.min(...xs), Math.max(...xs)), ...traces], layout, PLOT_CONFIG);
  chart.on("plotly_click", ({ points }) => openObject(points[0].customdata));
}

function guide(x, y, label = "") {
  const style = { line: { color: "#8a93a0", width: 1, dash: "dot" }, textfont: { color: "#5d6877", size: 11 } };
  return { x, y, text: ["", label], mode: "lines+text", textposition: "top left", hoverinfo: "skip", showlegend: false, ...style };
}

// Lines of constant Eddington ratio, for L_Edd = 1.26e38 erg/s per solar mass.
function eddingtonGuides(low, high) {
  const x = [low - 0.2, high + 0.2];
  return [1, 0.1, 0.01].map((ratio) => {
    const masses = x.map((logL) => logL - Math.log10(1.26e38 * ratio));
    return guide(x, masses, `${ratio} L<sub>Edd</sub>`);
  });
}

function drawModels() {
  const chart = byId("chart-models");
  const models = tally("model").reverse();
  if (!models.length) return chart.append(element("p", { className: "quiet" }, "Nothing was fitted."));
  const bars = {
    type: "bar",
    orientation: "h",
    y: models.map(([name]) => name),
    x: models.map(([, rows]) => rows),
    text: models.map(([, rows]) => counted(rows)),
    textposition: "outside",
    constraintext: "none",
    hoverinfo: "none",
    marker: { color: "#0072B2" },
  };
  const layout = chartLayout(
    { visible: false, range: [0, 1.35 * Math.max(...bars.x)] },
    { automargin: true, showline: false, ticks: "", dtick: 1, ticklabelstandoff: 6, range: [models.length - Math.max(models.length, 8) - 0.5, models.length - 0.5] },
  );
  Object.assign(layout, { margin: { l: 0, r: 0, t: 8, b: 8 }, dragmode: false });
  Plotly.newPlot(chart, [bars], layout, { ...PLOT_CONFIG, displayModeBar: false });
  chart.on("plotly_click", ({ points }) => openTable({ "filter-model": points[0].y }));
}

function tableLink(label, filters) {
  const onclick = (event) => (event.preventDefault(), openTable(filters));
  return element("a", { href: "#table", onclick }, label);
}

function listCounts(id, header, rows) {
  byId(id).append(rows.length ? textTable(header, rows) : element("p", { className: "quiet" }, "None."));
}

function listFailures() {
  const causes = tally("message");
  const rows = causes.slice(0, MOST_FAILURES).map(([message, n]) => [counted(n), tableLink(message, { search: message })]);
  const others = causes.slice(MOST_FAILURES).reduce((sum, [, n]) => sum + n, 0);
  if (others) rows.push([counted(others), tableLink("Other causes", { "filter-status": "failed" })]);
  listCounts("failure-counts", ["Rows", "Cause"], rows);
}

function drawOverview() {
  const logAxis = (text) => ({ type: "log", title: { text }, minorloglabels: "complete", tickangle: 0, nticks: 7 });
  const quality = chartLayout(logAxis("S/N per pixel"), logAxis("χ² / dof"));
  const unity = (low, high) => [guide([Math.max(low, 0.1), high], [1, 1])];
  drawScatter("chart-quality", numbersOf("snr"), numbersOf("chi2_red"), quality, unity);
  const mass = chartLayout({ title: { text: "log L<sub>bol</sub> (erg/s)" } }, { title: { text: "log M<sub>BH</sub> (M<sub>☉</sub>)" } });
  drawScatter("chart-mass", numbersOf("log_lbol"), numbersOf("log_mbh"), mass, eddingtonGuides);
  drawModels();
  const flags = tally("flags", flagNames).map(([name, n]) => {
    return [counted(n), tableLink(name, { "filter-flag": name }), catalog.flags[name]?.meaning ?? ""];
  });
  listCounts("flag-counts", ["Rows", "Flag", "Meaning"], flags);
  listFailures();
}
