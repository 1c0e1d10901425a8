"use strict";
// Everything that comes from the project goes into the page as a text node, never as markup.
const byId = (id) => document.getElementById(id);
const { gpus, problems, kernels, pieces } = JSON.parse(byId("data").textContent);
const ROWS_AT_A_TIME = 100;
const ROWS_TO_A_PAGE = 10;
const body = byId("matrix").tBodies[0];
const panel = byId("story");

const rows = kernels.map(([name, qualified, place, cells]) => {
  const where = pieces[place][0];
  return { name, where, cells, searched: `${name} ${qualified} ${where}`.toLowerCase() };
});
let matching = [];
let columns = [];
let tabStop = null;
let opened = null;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function header(scope, ...children) {
  return Object.assign(element("th", ...children), { scope });
}

function withCode(text) {
  return text.split("`").map((part, at) => (at % 2 ? element("code", part) : part));
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const [gpu, state] = [byId("gpu").value, byId("state").value];
  columns = [...gpus.keys()].filter((at) => !gpu || gpus[at] === gpu);
  const has = (row, test) => columns.some((at) => test(row.cells[at][0]));
  matching = rows.filter(
    (row) =>
      words.every((word) => row.searched.includes(word)) &&
      (!state || has(row, (each) => each === state)) &&
      (!byId("problems").checked || has(row, (each) => problems.includes(each))),
  );
  closeStory();
  const titles = ["Kernel", ...columns.map((at) => gpus[at])];
  byId("matrix").tHead.replaceChildren(element("tr", ...titles.map((title) => header("col", title))));
  byId("count").value = `${matching.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows`;
  body.replaceChildren();
  showUpTo(ROWS_AT_A_TIME);
  byId("scroller").scrollTop = 0;
  setTabStop(body.querySelector("button"));
}

// Rows are made as they come into view, so that a keystroke costs the same however many kernels there are.
function showUpTo(count) {
  for (const row of matching.slice(body.rows.length, count)) {
    const cells = columns.map((at) => {
      const state = row.cells[at][0];
      const button = Object.assign(element("button", state), { type: "button", tabIndex: -1, ariaExpanded: "false" });
      button.dataset.state = state;
      button.toggleAttribute("data-problem", problems.includes(state));
      return element("td", button);
    });
    body.append(element("tr", header("row", row.name, element("small", row.where)), ...cells));
  }
  byId("more").hidden = body.rows.length >= matching.length;
}

function setTabStop(button) {
  if (tabStop) tabStop.tabIndex = -1;
  tabStop = button;
  if (button) button.tabIndex = 0;
}

function positionOf(button) {
  return [button.closest("tr").sectionRowIndex, button.parentElement.cellIndex - 1];
}

function openStory(button) {
  closeStory();
  const [row, column] = positionOf(button);
  const [state, reason, help, ...steps] = matching[row].cells[columns[column]];
  const list = element("dl");
  for (const [topic, text, place] of steps.map((step) => pieces[step])) {
    const source = place === null ? [] : [element("small", pieces[place][0]), element("samp", pieces[place][1])];
    list.append(element("dt", topic), element("dd", ...withCode(text), ...source));
  }
  if (pieces[help]) list.append(element("dt", "help"), element("dd", ...withCode(pieces[help])));
  const close = Object.assign(element("button", "Close"), { type: "button", onclick: leaveStory });
  const title = element("h2", element("code", matching[row].name), ` on ${gpus[columns[column]]}: ${state}`);
  panel.replaceChildren(close, title, element("p", ...withCode(pieces[reason])), list);
  panel.hidden = false;
  opened = button;
  button.ariaExpanded = "true";
  setTabStop(button);
  button.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function closeStory() {
  if (opened) opened.ariaExpanded = "false";
  opened = null;
  panel.hidden = true;
}

function leaveStory() {
  opened.focus();
  closeStory();
}

function move(event) {
  const [row, column] = positionOf(event.target);
  const wanted = {
    ArrowUp: [row - 1, column],
    ArrowDown: [row + 1, column],
    ArrowLeft: [row, column - 1],
    ArrowRight: [row, column + 1],
    PageUp: [row - ROWS_TO_A_PAGE, column],
    PageDown: [row + ROWS_TO_A_PAGE, column],
    Home: [row, 0],
    End: [row, columns.length],
  }[event.key];
  if (!wanted || event.altKey || event.metaKey) return;
  event.preventDefault();
  const within = (at, count) => Math.max(0, Math.min(at, count - 1));
  showUpTo(wanted[0] + ROWS_TO_A_PAGE);
  const button = body.rows[within(wanted[0], matching.length)].cells[1 + within(wanted[1], columns.length)].firstChild;
  setTabStop(button);
  button.focus();
  if (opened) openStory(button);
}

const showMore = () => showUpTo(body.rows.length + ROWS_AT_A_TIME);
const states = new Set(rows.flatMap((row) => row.cells.map((cell) => cell[0])));
byId("gpu").append(...gpus.map((gpu) => new Option(gpu)));
byId("state").append(...[...states].sort().map((state) => new Option(state)));
document.querySelector("search").addEventListener("input", filter);
body.addEventListener("click", (event) => event.target.matches("button") && openStory(event.target));
body.addEventListener("keydown", move);
byId("more").addEventListener("click", showMore);
new IntersectionObserver((entries) => entries.at(-1).isIntersecting && showMore(), {
  root: byId("scroller"),
  rootMargin: "600px",
}).observe(byId("more"));
document.addEventListener("keydown", (event) => {
  const isSearching = event.target === byId("search");
  if (event.key === "Escape" && opened) {
    leaveStory();
  } else if (event.key === "/" && !isSearching) {
    event.preventDefault();
    byId("search").select();
    byId("search").focus();
  } else if (isSearching && tabStop && (event.key === "ArrowDown" || event.key === "Enter")) {
    event.preventDefault();
    tabStop.focus();
  }
});
filter();
