// The catalogue in memory, and the helpers that every view uses.
// Text from the data reaches the page only as text nodes (`element`), and Plotly only through `plain`.
"use strict";

const catalog = {};

const byId = (id) => document.getElementById(id);
const counted = (n) => n.toLocaleString("en");

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function textTable(header, rows) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const body = element("tbody", {}, ...rows.map((cells) => line("td", cells)));
  return element("table", {}, element("thead", {}, line("th", header)), body);
}

// Plotly reads a subset of HTML in its labels, links included.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const PLOT_FONT = { family: "system-ui, sans-serif", size: 12, color: "#1c2430" };
const PLOT_AXIS = { showline: true, mirror: true, linecolor: "#8a93a0", ticks: "inside", showgrid: false, zeroline: false };
// The buttons are listed in full, so that none that uploads a chart can appear.
const PLOT_CONFIG = { responsive: true, displaylogo: false, showTips: false, modeBarButtons: [["zoom2d", "pan2d", "toImage"]] };

function unpack(base64, Type = Float32Array) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Type(bytes.buffer);
}

function loadCatalog(data) {
  Object.assign(catalog, data, { order: unpack(data.order, Uint32Array), drawn: new Set(data.drawn) });
  for (const column of Object.values(catalog.text)) column.codes = unpack(column.codes, Uint32Array);
  for (const column of catalog.numbers) column.values = unpack(column.values);
  catalog.rank = new Uint32Array(catalog.order.length);
  catalog.order.forEach((row, place) => (catalog.rank[row] = place + 1));
}

const textAt = (name, row) => catalog.text[name].levels[catalog.text[name].codes[row]];
const numbersOf = (name) => catalog.numbers.find((column) => column.name === name)?.values;
const flagNames = (joined) => (joined ? joined.split(",") : []);
const formatted = (value, decimals) => (Number.isFinite(value) ? value.toFixed(decimals) : "");

// [key, rows] pairs, commonest first. `keysOf` turns one value of the column into the keys it counts for.
function tally(name, keysOf = (value) => (value ? [value] : [])) {
  const { levels, codes } = catalog.text[name];
  const rows = new Uint32Array(levels.length);
  for (const code of codes) rows[code]++;
  const totals = new Map();
  levels.forEach((level, code) => {
    for (const key of keysOf(level)) totals.set(key, (totals.get(key) ?? 0) + rows[code]);
  });
  return [...totals].sort((a, b) => b[1] - a[1]);
}

// A fixed scramble of the row numbers, so that a random order is the same at every visit.
function scrambled(row) {
  let x = Math.imul(row + 1, 0x9e3779b1);
  x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
  return (x ^ (x >>> 13)) >>> 0;
}
