// Start-up, and the address bar: #overview, #table and #object/ROW.
"use strict";

const VIEWS = ["overview", "table", "object"];
let overviewDrawn = false;

const openObject = (row) => (location.hash = `#object/${row}`);

function openTable(filters) {
  setFilters(filters);
  location.hash = "#table";
}

function route() {
  const [name, number] = location.hash.slice(1).split("/");
  const asked = /^\d+$/.test(number) && Number(number) < catalog.id.length ? Number(number) : undefined;
  const row = asked ?? current.row ?? table.rows[0] ?? catalog.order[0];
  const view = VIEWS.includes(name) && (name !== "object" || row !== undefined) ? name : "overview";
  for (const id of VIEWS) {
    byId(id).hidden = id !== view;
    byId(`tab-${id}`).ariaCurrent = String(id === view);
  }
  if (view === "object") {
    scrollTo(0, 0);
    showObject(row);
  }
  // Plotly sizes a chart from its box, so each is drawn, and resized, only while it is visible.
  for (const node of byId(view).querySelectorAll(".js-plotly-plot")) if (node.offsetParent) Plotly.Plots.resize(node);
  if (view === "overview" && !overviewDrawn) {
    overviewDrawn = true;
    drawOverview();
  }
}

function onKey(event) {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const taken = event.altKey || event.ctrlKey || event.metaKey || event.target.matches("input, select");
  if (!direction || taken || byId("object").hidden) return;
  event.preventDefault();
  step(direction);
}

function startTour(sort) {
  setFilters({ "filter-drawn": true }, sort);
  openObject(table.rows[0]);
}

// Called by rows.js.
function start(data) {
  loadCatalog(data);
  setUpTable();
  for (const tile of document.querySelectorAll(".tile")) tile.onclick = () => openTable({ "filter-status": tile.dataset.status });
  if (catalog.drawn.size) {
    // In a large run the suspicious fits are over-represented among those drawn, so the random sample leads.
    const sample = new Set(catalog.sample);
    byId("see-worst").onclick = () => startTour();
    byId("see-random").onclick = () => startTour({ key: (row) => (sample.has(row) ? scrambled(row) : NaN) });
  }
  byId("previous").onclick = () => step(-1);
  byId("next").onclick = () => step(1);
  addEventListener("keydown", onKey);
  addEventListener("hashchange", route);
  route();
}
