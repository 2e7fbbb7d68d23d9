package playout;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import rts.GameState;
import rts.PhysicalGameState;
import rts.Player;
import rts.UnitAction;
import rts.UnitActionAssignment;
import rts.units.Unit;
import rts.units.UnitTypeTable;

/**
 * Java's own GameState, in step with the true game.
 *
 * <p>It is given the orders that the true game accepted, and carries them out by Java's rules. So
 * all that a bot holds on to changes as it does in Java: the dead, the spent piles, the new IDs.
 * Then it is checked against the true state, which prevails. They differ after random damage, after
 * an order that took a single cycle, if cycles were skipped, or if the bot has changed its state.
 */
final class Mirror {
  /** A unit of the true game, and Java's object for it. */
  static final class Twin {
    final int serial;
    final int owner;
    final Unit unit;
    UnitAction given; // by the bot, which may know that object again
    long lastCheck; // that found it in the true game

    Twin(int serial, Unit unit) {
      this.serial = serial;
      this.owner = unit.getPlayer();
      this.unit = unit;
    }
  }

  private static final Field TIME = fieldOfGame("time");
  private static final Field CANCELLATIONS = fieldOfGame("unitCancelationCounter");
  // MicroRTS-Py's engine keeps an index of the units by cell until this is called. Others have none.
  private static final Method DROP_INDEX =
      Arrays.stream(PhysicalGameState.class.getMethods())
          .filter(method -> method.getName().equals("resetUnitPositions"))
          .findAny()
          .orElse(null);

  final GameState game;
  int corrections; // how many checks have found a difference

  private final Snapshot snapshot;
  private final UnitTypeTable table;
  private final Map<Integer, Twin> bySerial = new HashMap<>();
  private final Map<Unit, Twin> byUnit = new IdentityHashMap<>();
  private List<Twin> present = new ArrayList<>(); // by row
  private int time;
  private long checks;

  /** `terrain` has a digit for each cell, and `ids` an ID for each row of the snapshot. */
  Mirror(Snapshot snapshot, UnitTypeTable table, int width, String terrain, long[] ids)
      throws ReflectiveOperationException {
    this.snapshot = snapshot;
    this.table = table;
    // A tournament plays on a clone, and in MicroRTS-Py's engine only a clone is complete.
    PhysicalGameState board = new PhysicalGameState(width, terrain.length() / width).clone();
    board.setTerrain(terrain.chars().map(digit -> digit - '0').toArray());
    for (int player = 0; player < 2; player++) {
      board.addPlayer(new Player(player, snapshot.head(Snapshot.FIRST_STOCK + player)));
    }
    for (int row = 0; row < ids.length; row++) {
      Unit unit = newUnit(row);
      unit.setID(ids[row]);
      copyValues(row, unit);
      board.getUnits().add(unit);
      present.add(enrol(row, unit));
    }
    game = new GameState(board, table);
    time = snapshot.head(Snapshot.TIME);
    follow();
    corrections = 0;
  }

  private static Field fieldOfGame(String name) {
    try {
      Field field = GameState.class.getDeclaredField(name);
      field.setAccessible(true);
      return field;
    } catch (NoSuchFieldException error) {
      throw new NoSuchFieldError("rts.GameState." + name);
    }
  }

  /** Go on to the state that the snapshot holds now. */
  void follow() throws ReflectiveOperationException {
    int[] busyRows = snapshot.busyRows();
    if (snapshot.head(Snapshot.TIME) == time + 1 && !isView()) {
      playCycle(busyRows);
    }
    time = snapshot.head(Snapshot.TIME);
    CANCELLATIONS.setInt(game, snapshot.head(Snapshot.CANCELLATIONS));
    if (correctHead() | correctUnits() | correctOrders(busyRows)) {
      corrections++;
      if (DROP_INDEX != null) {
        DROP_INDEX.invoke(game.getPhysicalGameState());
      }
    }
  }

  /** As in Java, an order for a copy of a unit goes to whoever stands in its place. May be null. */
  Twin addressee(Unit unit) {
    Twin twin = byUnit.get(unit);
    if (twin != null && twin.lastCheck == checks) {
      return twin;
    }
    for (Twin each : present) {
      if (each.unit.getX() == unit.getX() && each.unit.getY() == unit.getY()) {
        return each;
      }
    }
    return null;
  }

  private boolean isView() {
    return snapshot.head(Snapshot.VIEWER) != Snapshot.NONE;
  }

  private void playCycle(int[] busyRows) {
    for (int row : busyRows) {
      Twin twin = snapshot.get(row, Snapshot.ISSUED) == time ? knownTwin(row) : null;
      if (twin != null) {
        game.getUnitActions().put(twin.unit, newAssignment(row, twin));
      }
    }
    try {
      game.cycle();
    } catch (RuntimeException outOfStep) {
      // Java refuses to put two units on a cell, for instance. The check mends what is left undone.
    }
  }

  private boolean correctHead() throws IllegalAccessException {
    boolean differs = game.getTime() != time;
    TIME.setInt(game, time);
    for (int player = 0; player < 2; player++) {
      int stock = snapshot.head(Snapshot.FIRST_STOCK + player);
      differs |= game.getPlayer(player).getResources() != stock;
      game.getPlayer(player).setResources(stock);
    }
    return differs;
  }

  private boolean correctUnits() {
    boolean differs = false;
    int count = snapshot.head(Snapshot.UNITS);
    List<Twin> now = new ArrayList<>(count);
    checks++;
    for (int row = 0; row < count; row++) {
      Twin twin = knownTwin(row);
      if (twin == null) {
        twin = enrol(row, newborn(row));
      }
      twin.lastCheck = checks;
      differs |= copyValues(row, twin.unit);
      now.add(twin);
    }
    for (Twin twin : present) {
      if (twin.lastCheck != checks && !isView()) { // from a view, it may only be out of sight
        bury(twin);
      }
    }
    present = now;
    return correctList() || differs;
  }

  private Twin knownTwin(int row) {
    int serial = snapshot.get(row, Snapshot.SERIAL);
    boolean isInPlace = row < present.size() && present.get(row).serial == serial;
    return isInPlace ? present.get(row) : bySerial.get(serial);
  }

  private Twin enrol(int row, Unit unit) {
    Twin twin = new Twin(snapshot.get(row, Snapshot.SERIAL), unit);
    bySerial.put(twin.serial, twin);
    byUnit.put(unit, twin);
    return twin;
  }

  private void bury(Twin twin) {
    Unit unit = twin.unit;
    bySerial.remove(twin.serial);
    byUnit.remove(unit);
    boolean looksAlive = unit.getHitPoints() > 0;
    if (looksAlive && unit.getType().isResource) {
      unit.setResources(Math.min(unit.getResources(), 0));
    } else if (looksAlive) {
      unit.setHitPoints(0);
    }
  }

  /** The unit that Java's cycle has made for a row, or else a new one. */
  private Unit newborn(int row) {
    for (Unit unit : game.getUnits()) {
      boolean isThere =
          unit.getX() == snapshot.get(row, Snapshot.X)
              && unit.getY() == snapshot.get(row, Snapshot.Y)
              && unit.getPlayer() == snapshot.get(row, Snapshot.OWNER);
      if (isThere && !byUnit.containsKey(unit)) {
        return unit;
      }
    }
    return newUnit(row);
  }

  private Unit newUnit(int row) {
    return new Unit(
        snapshot.get(row, Snapshot.OWNER),
        table.getUnitType(snapshot.get(row, Snapshot.TYPE)),
        snapshot.get(row, Snapshot.X),
        snapshot.get(row, Snapshot.Y));
  }

  /** Returns whether the unit had other values. */
  private boolean copyValues(int row, Unit unit) {
    boolean agrees =
        unit.getX() == snapshot.get(row, Snapshot.X)
            && unit.getY() == snapshot.get(row, Snapshot.Y)
            && unit.getHitPoints() == snapshot.get(row, Snapshot.HP)
            && unit.getResources() == snapshot.get(row, Snapshot.LOAD)
            && unit.getType().ID == snapshot.get(row, Snapshot.TYPE);
    if (!agrees) {
      unit.setX(snapshot.get(row, Snapshot.X));
      unit.setY(snapshot.get(row, Snapshot.Y));
      unit.setHitPoints(snapshot.get(row, Snapshot.HP));
      unit.setResources(snapshot.get(row, Snapshot.LOAD));
      unit.setType(table.getUnitType(snapshot.get(row, Snapshot.TYPE)));
    }
    return !agrees;
  }

  private boolean correctList() {
    if (listsThosePresent()) {
      return false;
    }
    game.getUnits().clear();
    present.forEach(twin -> game.getUnits().add(twin.unit));
    return true;
  }

  /** In any order, since a bot that sorts the list finds it sorted ever after, as in Java. */
  private boolean listsThosePresent() {
    List<Unit> units = game.getUnits();
    if (units.size() != present.size()) {
      return false;
    }
    Iterator<Unit> listed = units.iterator();
    for (Twin twin : present) {
      if (listed.next() != twin.unit && !units.contains(twin.unit)) {
        return false;
      }
    }
    return true;
  }

  private boolean correctOrders(int[] busyRows) {
    if (runsJust(busyRows)) {
      return false;
    }
    Map<Unit, UnitActionAssignment> earlier = new IdentityHashMap<>(game.getUnitActions());
    game.getUnitActions().clear();
    for (int row : busyRows) {
      Twin twin = present.get(row);
      UnitActionAssignment kept = earlier.get(twin.unit);
      game.getUnitActions().put(twin.unit, isRunning(kept, row) ? kept : newAssignment(row, twin));
    }
    return true;
  }

  private boolean runsJust(int[] busyRows) {
    if (game.getUnitActions().size() != busyRows.length) {
      return false;
    }
    Iterator<UnitActionAssignment> assignments = game.getUnitActions().values().iterator();
    for (int row : busyRows) {
      if (!isRunning(assignments.next(), row)) {
        return false;
      }
    }
    return true;
  }

  private boolean isRunning(UnitActionAssignment assignment, int row) {
    return assignment != null
        && assignment.unit == present.get(row).unit
        && assignment.time == snapshot.get(row, Snapshot.ISSUED)
        && Orders.isRunning(assignment.action, snapshot, row);
  }

  private UnitActionAssignment newAssignment(int row, Twin twin) {
    boolean isBots = Orders.isRunning(twin.given, snapshot, row);
    UnitAction action = isBots ? twin.given : Orders.running(snapshot, row, table);
    twin.given = null;
    return new UnitActionAssignment(twin.unit, action, snapshot.get(row, Snapshot.ISSUED));
  }
}
