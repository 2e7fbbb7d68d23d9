// Time, the controls and the graphs. `scene` draws one game; all text goes in as text.
const COLOURS = ["#2a72d4", "#d9482b"];
const byId = (id) => document.getElementById(id);
const board = byId("board");
let time = data.start;
let isPlaying = false;

/** The last of some rows, sorted by their first number, that is not after `when`. */
function latest(rows, when) {
  let low = 0;
  for (let high = rows.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (rows[middle][0] <= when) low = middle + 1;
    else high = middle;
  }
  return rows[low - 1];
}

function showDetails(sections) {
  byId("details").replaceChildren();
  for (const { heading, rows } of sections) {
    const [title, table] = ["h2", "table"].map((tag) => document.createElement(tag));
    title.textContent = heading;
    for (const [name, value, isTaken] of rows) {
      const row = table.insertRow();
      row.insertCell().textContent = name;
      row.insertCell().textContent = value;
      row.classList.toggle("taken", Boolean(isTaken));
    }
    byId("details").append(title, table);
  }
}

function drawGraph(canvas, index) {
  const pen = canvas.getContext("2d");
  const columns = [1 + 2 * index, 2 + 2 * index];
  const top = data.series.reduce((most, row) => Math.max(most, ...columns.map((at) => row[at])), 1);
  const x = (when) => ((when - data.start) / Math.max(data.end - data.start, 1)) * canvas.width;
  const y = (value) => canvas.height - 4 - (value / top) * (canvas.height - 8);
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.lineWidth = 3;
  columns.forEach((column, player) => {
    let level = y(data.series[0][column]);
    pen.beginPath();
    for (const row of data.series) {
      pen.lineTo(x(row[0]), level);
      pen.lineTo(x(row[0]), (level = y(row[column])));
    }
    pen.lineTo(canvas.width, level);
    pen.strokeStyle = COLOURS[player];
    pen.stroke();
    canvas.previousElementSibling.children[player].textContent = latest(data.series, time)[column];
  });
  pen.fillStyle = "#888";
  pen.fillRect(x(time) - 1, 0, 3, canvas.height);
}

function seek(when) {
  time = Math.min(Math.max(when, data.start), data.end);
  byId("scrub").value = Math.floor(time);
  byId("clock").textContent = `${scene.unit} ${Math.floor(time)} of ${data.end}`;
  scene.draw(board.getContext("2d"), time);
  showDetails(scene.details(time));
  document.querySelectorAll(".graph").forEach(drawGraph);
  if (time === data.end) setPlaying(false);
}

let lastTick = 0;
function tick(now) {
  if (isPlaying) seek(time + (Math.min(now - lastTick, 250) / 1000) * scene.pace * byId("speed").value);
  lastTick = now;
  requestAnimationFrame(tick);
}

function setPlaying(wanted) {
  if (wanted && time === data.end) seek(data.start);
  isPlaying = wanted;
  byId("play").textContent = wanted ? "Pause" : "Play";
}

function changeSpeed(by) {
  const menu = byId("speed");
  menu.selectedIndex = Math.min(Math.max(menu.selectedIndex + by, 0), menu.length - 1);
}

function shareOf(event) {
  const box = event.target.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
}

const KEYS = {
  " ": () => setPlaying(!isPlaying),
  ArrowLeft: (steps) => seek(Math.floor(time) - steps),
  ArrowRight: (steps) => seek(Math.floor(time) + steps),
  ArrowUp: () => changeSpeed(1),
  ArrowDown: () => changeSpeed(-1),
  Home: () => seek(data.start),
  End: () => seek(data.end),
};
document.addEventListener("keydown", (event) => {
  if (!(event.key in KEYS) || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  KEYS[event.key](event.shiftKey ? 10 : 1);
});
document.addEventListener("keyup", (event) => event.key === " " && event.preventDefault());
byId("play").onclick = () => setPlaying(!isPlaying);
byId("scrub").oninput = (event) => seek(Number(event.target.value));
board.onclick = (event) => {
  scene.select(...shareOf(event), time);
  seek(time);
};
for (const graph of document.querySelectorAll(".graph")) {
  graph.onclick = (event) => seek(Math.round(data.start + shareOf(event)[0] * (data.end - data.start)));
}
[board.width, board.height] = scene.size;
seek(time);
requestAnimationFrame(tick);
