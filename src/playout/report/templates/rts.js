const scene = (() => {
  const [WAIT, MOVE, , , PRODUCE, ATTACK] = [0, 1, 2, 3, 4, 5];
  const cell = Math.ceil(1200 / Math.max(data.width, data.height));
  let chosen = null;

  /** A unit as it is at a time, with its running order and how far along that is; or null. */
  function at(unit, time) {
    const row = latest(unit.boards, time);
    if (!row || time >= (unit.gone ?? Infinity)) return null;
    const [, x, y, hp, load] = row;
    const [issued, due, kind, dx, dy, label] = latest(unit.orders, time) ?? [0, 0];
    const order = time < due && { kind, dx, dy, label, due, done: (time - issued) / (due - issued) };
    const slide = order && order.kind === MOVE ? order.done : 0;
    return { x, y, hp, load, order, left: x + slide * (dx ?? 0), top: y + slide * (dy ?? 0) };
  }

  function drawOrder(pen, { x, y, order }) {
    if (!order || order.kind === WAIT || order.kind === MOVE) return;
    const [toX, toY] = [(x + order.dx) * cell, (y + order.dy) * cell];
    pen.strokeStyle = pen.fillStyle = { [ATTACK]: "#e0a000", [PRODUCE]: "#8888" }[order.kind] ?? "#2f9e55";
    pen.lineWidth = cell / 14;
    pen.beginPath();
    pen.moveTo((x + 0.5) * cell, (y + 0.5) * cell);
    pen.lineTo(toX + cell / 2, toY + cell / 2);
    pen.stroke();
    if (order.kind === PRODUCE) pen.fillRect(toX + 0.1 * cell, toY + 0.42 * cell, 0.8 * cell * order.done, 0.16 * cell);
  }

  function drawUnit(pen, unit, now) {
    const type = data.types[unit.type];
    const [x, y] = [(now.left + 0.5) * cell, (now.top + 0.5) * cell];
    const radius = cell * (type.moves ? Math.min(0.28 + 0.025 * type.hp, 0.42) : 0.44);
    pen.beginPath();
    if (type.moves) pen.arc(x, y, radius, 0, 2 * Math.PI);
    else pen.roundRect(x - radius, y - radius, 2 * radius, 2 * radius, cell / 10);
    pen.fillStyle = COLOURS[unit.player] ?? "#2f9e55";
    pen.fill();
    pen.lineWidth = cell / 12;
    pen.strokeStyle = unit === chosen ? "#f0b400" : "#2f9e55";
    if (unit === chosen || (now.load && !type.pile)) pen.stroke();
    pen.fillStyle = "white";
    pen.fillText(type.pile ? now.load : type.name.slice(0, type.moves ? 1 : 4), x, y, 1.7 * radius);
    if (now.hp < type.hp) {
      pen.fillStyle = "#222";
      pen.fillRect(x - 0.4 * cell, y - 0.48 * cell, 0.8 * cell, 0.11 * cell);
      pen.fillStyle = "#7be07b";
      pen.fillRect(x - 0.4 * cell, y - 0.48 * cell, (0.8 * cell * now.hp) / type.hp, 0.11 * cell);
    }
  }

  function draw(pen, time) {
    pen.clearRect(0, 0, data.width * cell, data.height * cell);
    for (let index = 0; index < data.terrain.length; index++) {
      const [x, y] = [index % data.width, Math.floor(index / data.width)];
      pen.fillStyle = data.terrain[index] === "1" ? "#666" : (x + y) % 2 ? "#8882" : "#8881";
      pen.fillRect(x * cell, y * cell, cell, cell);
    }
    Object.assign(pen, { font: `bold ${0.34 * cell}px system-ui`, textAlign: "center", textBaseline: "middle" });
    const present = data.units.map((unit) => [unit, at(unit, time)]).filter(([, now]) => now);
    for (const [, now] of present) drawOrder(pen, now);
    for (const [unit, now] of present) drawUnit(pen, unit, now);
  }

  function select(across, down, time) {
    const isUnder = (now) =>
      now && Math.max(Math.abs(now.left + 0.5 - across * data.width), Math.abs(now.top + 0.5 - down * data.height)) <= 0.5;
    chosen = data.units.find((unit) => isUnder(at(unit, time))) ?? null;
  }

  function details(time) {
    if (!chosen) return [{ heading: "Click a unit for its details", rows: [] }];
    const [now, type] = [at(chosen, time), data.types[chosen.type]];
    const heading = `${type.name} ${chosen.id}`;
    if (!now) return [{ heading: `${heading} is not on the board`, rows: [] }];
    const rows = [["Position", `(${now.x}, ${now.y})`], ["Hit points", `${now.hp} of ${type.hp}`], ["Resources", now.load]];
    if (chosen.player >= 0) rows.push(["Order", now.order ? `${data.labels[now.order.label]}, until ${now.order.due}` : "none"]);
    const choice = latest(chosen.choices, time);
    if (!choice) return [{ heading, rows }];
    const [when, taken, odds] = choice;
    const ranked = odds.toSorted((a, b) => b[1] - a[1]);
    const lines = ranked.map(([label, chance]) => [data.labels[label], `${(100 * chance).toFixed(1)}%`, label === taken]);
    const did = taken === null ? "" : `; it was told to ${data.labels[taken]}`;
    return [{ heading, rows }, { heading: `The model in cycle ${when}${did}`, rows: lines }];
  }

  return { unit: "cycle", pace: 40, size: [data.width * cell, data.height * cell], draw, select, details };
})();
