const scene = (() => {
  const [SCALE, MARGIN] = [30, 2];
  const [end, side] = data.lane;
  const size = [2 * (end + MARGIN) * SCALE, 2 * (side + MARGIN) * SCALE];

  function disc(pen, x, y, radius, colour) {
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fillStyle = colour;
    pen.fill();
  }

  function bar(pen, x, y, share, colour) {
    pen.fillStyle = "#222";
    pen.fillRect(x - 1, y, 2, 0.25);
    pen.fillStyle = colour;
    pen.fillRect(x - 1, y, share / 50, 0.25);
  }

  /** In the side's own frame, in which it comes from the left. */
  function drawSide(pen, player, [hero, shots, minions]) {
    const [x, y, health, mana, , , respawn, , ...structures] = hero;
    const [colour, unit] = [COLOURS[player], 1 / data.precision];
    structures.forEach((share, which) => {
      if (!share) return;
      disc(pen, data.structures[which], 0, data.structureRange, `${colour}14`);
      pen.fillStyle = colour;
      pen.fillRect(data.structures[which] - 0.9, -0.9, 1.8, 1.8);
      bar(pen, data.structures[which], -1.4, share, "#7be07b");
    });
    for (const [which, fromX, fromY, heading] of shots) {
      const [length, width] = data.skills[player][which];
      pen.save();
      pen.translate(fromX * unit, fromY * unit);
      pen.rotate((heading * Math.PI) / 4);
      pen.fillStyle = which ? "#f0b40088" : `${colour}55`;
      pen.fillRect(0, -width, length, 2 * width);
      pen.restore();
    }
    for (const [atX, atY] of minions) disc(pen, atX * unit, atY * unit, 0.33, colour);
    if (respawn) return;
    disc(pen, x * unit, y * unit, 0.8, colour);
    disc(pen, x * unit, y * unit, 0.3, "white");
    bar(pen, x * unit, y * unit - 1.55, health, "#7be07b");
    bar(pen, x * unit, y * unit - 1.25, mana, "#7bb8f0");
  }

  function draw(pen, time) {
    pen.resetTransform();
    pen.clearRect(0, 0, ...size);
    data.steps[Math.floor(time)].forEach((parts, player) => {
      pen.setTransform(player ? -SCALE : SCALE, 0, 0, SCALE, size[0] / 2, size[1] / 2);
      pen.fillStyle = "#8882";
      if (!player) pen.fillRect(-end, -side, 2 * end, 2 * side);
      drawSide(pen, player, parts);
    });
  }

  function details(time) {
    return data.steps[Math.floor(time)].map(([[, , health, mana, level, , respawn, action, tower, crystal]], player) => ({
      heading: data.players[player],
      rows: [
        ["Hero", respawn ? `back in ${respawn} steps` : `level ${level}, ${health}% health, ${mana}% mana`],
        ["Action", data.actions[action]],
        ["Tower and crystal", `${tower}% and ${crystal}%`],
      ],
    }));
  }

  return { unit: "step", pace: 15, size, draw, select() {}, details };
})();
