// Plays a rush, and writes down all that it can tell of its game in the file "seen" in its folder.
import ai.abstraction.LightRush;
import ai.core.AI;
import ai.core.AIWithComputationBudget;
import ai.core.ParameterSpecification;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import rts.GameState;
import rts.PlayerAction;
import rts.UnitAction;
import rts.units.Unit;
import rts.units.UnitTypeTable;
import util.Pair;

public class Witness extends AIWithComputationBudget {
  final UnitTypeTable table;
  final AI rush;
  final Set<Unit> known = new LinkedHashSet<>(); // the dead and the unseen too
  final StringWriter seen = new StringWriter();
  PlayerAction last = new PlayerAction();
  GameState first;
  Path file;

  public Witness(UnitTypeTable table) {
    super(100, -1);
    this.table = table;
    rush = new LightRush(table);
  }

  public AI clone() {
    Witness copy = new Witness(table);
    copy.note("a clone");
    return copy;
  }

  public void reset() {
    note("reset, with budgets of " + getTimeBudget() + " and " + getIterationsBudget());
  }

  public void reset(UnitTypeTable other) {
    note("reset with a table");
  }

  public List<ParameterSpecification> getParameters() {
    return new ArrayList<>();
  }

  public void preGameAnalysis(GameState game, long ms, String folder) throws Exception {
    file = Path.of(folder, "seen");
    first = game;
    note("analysis for " + ms + " ms, of a " + game.getClass() + "\n" + game);
    table.toJSON(seen);
    note("\ninterned " + (table.getUnitType("Worker").name == "Worker"));
  }

  public PlayerAction getAction(int player, GameState game) throws Exception {
    known.addAll(game.getUnits());
    note(game.getClass() + " " + (game == first) + " " + (game.getUnitTypeTable() == table));
    note(game + " known " + known + " hashed " + new HashSet<>(game.getUnits()));
    for (Pair<Unit, UnitAction> order : last.getActions()) {
      note(order.m_b + " runs " + (game.getUnitAction(order.m_a) == order.m_b));
    }
    if (game.getTime() % 40 == 0) {
      GameState future = game.clone(); // the units that it makes take IDs
      future.forceExecuteAllActions();
    }
    // Its orders are at times for copies of its units, which have other IDs.
    boolean isCopied = game.getTime() % 7 == 3;
    last = rush.getAction(player, game);
    for (Pair<Unit, UnitAction> order : last.getActions()) {
      if (isCopied) {
        order.m_a = order.m_a.clone();
        order.m_a.setID(-1);
      }
      if (game.getTime() == 0 && order.m_b.getType() == UnitAction.TYPE_PRODUCE) {
        // Java refuses a type from another table.
        order.m_b =
            new UnitAction(
                UnitAction.TYPE_PRODUCE,
                order.m_b.getDirection(),
                new UnitTypeTable().getUnitType(order.m_b.getUnitType().name));
      }
    }
    return last;
  }

  public void gameOver(int winner) throws Exception {
    note("winner " + winner + "\n" + first + " known " + known);
    Files.writeString(file, seen.toString());
  }

  void note(String line) {
    seen.write(line + "\n");
  }
}
