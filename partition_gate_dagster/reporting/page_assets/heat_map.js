// Draws one page of tenants at a time, so that the size of the feed does not slow the browser.
"use strict";

const QUARTER = 92;
const ROWS_A_PAGE = 60;
const LATE = ["late", "+", "published, having arrived late"];

// Those of the feed on show.
let data, map, detail, search, shown, previous, next, published;
let firstTenant = 0;
let pageSize = 0;
let drawnWidth = 0;
// The table cells on show, by tenant and date.
let cells = [];

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function unpack([column, mark, batch, declared, landed, deadlineAt, offset, reasons, totals, usual = null]) {
  const deadline = data.deadlines[deadlineAt];
  const arrived = offset === null ? null : (deadline ?? 0) + offset;
  const delay = deadline === null ? null : offset;
  const look = mark === published && delay > 0 ? LATE : data.marks[mark];
  return { column, mark, look, batch: data.batches[batch], declared, landed, usual, totals, deadline, arrived, delay, reasons: data.reasons[reasons] };
}

function worstFirst(a, b) {
  return a.mark - b.mark || (b.look === LATE) - (a.look === LATE);
}

function byDate(packed) {
  const dates = [];
  for (const delivery of packed.map(unpack).sort(worstFirst)) (dates[delivery.column] ??= []).push(delivery);
  return dates;
}

function moment(seconds) {
  const time = new Date(seconds * 1000);
  return isNaN(time) ? "out of range" : `${time.toISOString().slice(0, -8).replace("T", " ")} UTC`;
}

function span(seconds) {
  const minutes = Math.round(Math.abs(seconds) / 60);
  const [days, hours] = [Math.floor(minutes / 1440), Math.floor(minutes / 60) % 24];
  const parts = days ? [[days, "d"], [hours, "h"]] : [[hours, "h"], [minutes % 60, "m"]];
  return parts.filter(([count]) => count).map((part) => part.join("")).join(" ") || `${Math.abs(seconds)}s`;
}

const number = (count) => count.toLocaleString("en");

function counts({ declared, landed, usual }) {
  if (landed === null) return "";
  const estimate = usual === null ? "" : `; usually about ${number(usual)} (an estimate)`;
  if (declared !== null && landed <= declared) return `${number(landed)} of ${number(declared)} landed${estimate}`;
  return `${number(landed)} landed, ${declared === null ? "none" : number(declared)} declared${estimate}`;
}

function summary(tenant, column, deliveries) {
  const [worst] = deliveries;
  const facts = worst ? [worst.look[2], ...worst.reasons.flat(), counts(worst), worst.totals] : ["nothing judged"];
  return `${tenant}, ${data.dates[column]}: ${facts.filter(Boolean).join("; ")}`;
}

function facts(delivery) {
  const [batchId, gateRunId, evidence, link] = delivery.batch;
  const [own, ofBatch] = delivery.reasons;
  const delay = delivery.delay === null ? "" : `, ${span(delivery.delay)} ${delivery.delay > 0 ? "late" : "early"}`;
  const listed = [
    ["State", delivery.look[2]],
    ["Batch", batchId],
    ["Rows", counts(delivery)],
    ["Totals", delivery.totals],
    ["Deadline", delivery.deadline !== null && moment(delivery.deadline)],
    ["Arrived", delivery.arrived !== null && moment(delivery.arrived) + delay],
    [evidence ? "Evidence" : "Gate run", link ? element("a", { href: link }, gateRunId) : evidence ?? gateRunId],
    ...own.map((reason) => ["Finding", data.meanings[reason]]),
    ...ofBatch.map((reason) => ["Finding of its batch", data.meanings[reason]]),
  ];
  const known = listed.filter(([, fact]) => fact);
  return element("dl", {}, ...known.map(([label, fact]) => element("div", {}, element("dt", {}, label), element("dd", {}, fact))));
}

function choose(cell) {
  for (const other of map.querySelectorAll(".chosen")) {
    other.classList.remove("chosen");
    other.tabIndex = -1;
  }
  cell.classList.add("chosen");
  cell.tabIndex = 0;
  const { tenant, column, deliveries } = cell.partition;
  const told = deliveries.length ? deliveries.map(facts) : [element("p", {}, "The gate has judged nothing for it.")];
  detail.replaceChildren(element("h3", {}, `${tenant}, ${data.dates[column]}`), ...told);
}

function tableCell(tenant, row, column, deliveries = []) {
  const [word, glyph] = deliveries[0]?.look ?? ["", ""];
  const title = summary(tenant, column, deliveries);
  const partition = { tenant, row, column, deliveries };
  return element("td", { className: `cell ${word}`, title, ariaLabel: title, tabIndex: -1, partition }, glyph);
}

// Cuts the dates into bands that fit the window, between months where it can.
function bands(most) {
  const months = [];
  data.dates.forEach((date, column) => {
    if (column === 0 || date.slice(0, 7) !== data.dates[column - 1].slice(0, 7) || months.at(-1).length === most) months.push([]);
    months.at(-1).push(column);
  });
  const cut = [[]];
  for (const month of months) {
    if (cut.at(-1).length + month.length > most) cut.push([]);
    cut.at(-1).push(...month);
  }
  return cut;
}

function headings(band, pitch) {
  const months = element("tr", {}, element("th"));
  const days = element("tr", {}, element("th"));
  for (const column of band) {
    const month = data.dates[column].slice(0, 7);
    if (months.lastChild.title === month) months.lastChild.colSpan += 1;
    else months.append(element("th", { className: "month", scope: "colgroup", title: month }, month));
    const day = Number(data.dates[column].slice(8));
    days.append(element("th", { scope: "col", title: data.dates[column] }, pitch >= 15 || (day % 2 && day < 31) ? day : ""));
  }
  for (const heading of [...months.children].slice(1, -1)) if (heading.colSpan < 4) heading.textContent = "";
  return element("thead", {}, months, days);
}

function draw() {
  const wanted = search.value.trim().toLowerCase();
  const matching = data.tenants.filter(([name]) => name.toLowerCase().includes(wanted));
  const longest = data.tenants.reduce((most, [name]) => Math.max(most, name.length), 0);
  const margin = Math.min(160, 16 + 8 * longest);
  drawnWidth = map.clientWidth;
  // Cells shrink to let a quarter fit in one band, but only while their characters stay legible.
  const room = drawnWidth - margin - 2;
  const fitting = Math.floor(room / Math.min(data.dates.length, QUARTER));
  const pitch = fitting < 12 ? 16 : Math.min(fitting, 24);
  map.style.setProperty("--cell", `${pitch - 1}px`);
  map.style.setProperty("--margin", `${margin}px`);
  const cut = bands(Math.max(7, Math.floor(room / pitch)));
  pageSize = Math.max(10, Math.min(30, Math.floor(ROWS_A_PAGE / cut.length)));
  const page = matching.slice(firstTenant, firstTenant + pageSize);
  cells = page.map(([name, packed], row) => {
    const dates = byDate(packed);
    return data.dates.map((_, column) => tableCell(name, row, column, dates[column]));
  });
  const tables = cut.map((band) => {
    const rows = page.map(([name], row) => {
      const heading = element("th", { scope: "row", title: name }, name);
      return element("tr", {}, heading, ...band.map((column) => cells[row][column]));
    });
    return element("table", { role: "grid", ariaLabel: "Partitions" }, headings(band, pitch), element("tbody", {}, ...rows));
  });
  map.replaceChildren(...(page.length ? tables : []));
  document.getElementById("controls").hidden = data.tenants.length <= 10;
  shown.textContent = page.length
    ? `${number(firstTenant + 1)} to ${number(firstTenant + page.length)} of ${number(matching.length)}, worst first`
    : "No tenant matches.";
  previous.disabled = firstTenant === 0;
  next.disabled = firstTenant + pageSize >= matching.length;
  const judged = (cells[0] ?? []).filter((cell) => cell.partition.deliveries.length).reverse();
  judged.sort((a, b) => worstFirst(a.partition.deliveries[0], b.partition.deliveries[0]));
  if (judged.length) choose(judged[0]);
  else detail.replaceChildren();
}

// Counts the cells of every page, each by the look that it is drawn with.
function drawLegend() {
  const tally = new Map(data.marks.flatMap((look, mark) => (mark === published ? [LATE, look] : [look])).map((look) => [look, 0]));
  for (const [, packed] of data.tenants) byDate(packed).forEach(([{ look }]) => tally.set(look, tally.get(look) + 1));
  const entry = (word, glyph, text) => element("li", {}, element("span", { className: `cell ${word}` }, glyph), ` ${text}`);
  const counted = [...tally].filter(([, count]) => count).map(([[word, glyph, meaning], count]) => entry(word, glyph, `${meaning}: ${number(count)}`));
  document.getElementById("legend").replaceChildren(...counted, entry("", "", "nothing judged"));
}

function turnTo(tenant) {
  firstTenant = Math.max(0, tenant);
  draw();
}

function onFocus({ target }) {
  if (!target.partition) return;
  choose(target);
  // On a phone the details stay below the map until a cell is tapped. They must not then cover that cell.
  detail.classList.add("pinned");
  const covered = target.getBoundingClientRect().bottom - detail.getBoundingClientRect().top;
  if (covered > 0) scrollBy(0, covered + 8);
}

function onKey(event) {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  const from = event.target.partition;
  if (!step || !from) return;
  event.preventDefault();
  cells[from.row + step[0]]?.[from.column + step[1]]?.focus();
}

function showHeatMap() {
  data = JSON.parse(document.getElementById("cells").textContent);
  published = data.marks.findIndex(([word]) => word === "published");
  [map, detail, search, shown, previous, next] =
    ["map", "detail", "search", "shown", "previous", "next"].map((id) => document.getElementById(id));
  map.addEventListener("focusin", onFocus);
  map.addEventListener("keydown", onKey);
  search.addEventListener("input", () => turnTo(0));
  previous.addEventListener("click", () => turnTo(firstTenant - pageSize));
  next.addEventListener("click", () => turnTo(firstTenant + pageSize));
  drawLegend();
  turnTo(0);
}

addEventListener("resize", () => map?.isConnected && map.clientWidth !== drawnWidth && draw());
