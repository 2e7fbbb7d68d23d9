// Small bots, each with one habit that real ones have. Their classes are named Probes$Name.
import ai.PassiveAI;
import ai.abstraction.WorkerRush;
import ai.core.AI;
import ai.core.InterruptibleAI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import rts.GameState;
import rts.PhysicalGameState;
import rts.PlayerAction;
import rts.units.Unit;
import rts.units.UnitTypeTable;

public class Probes {
  static void require(boolean holds, String what) {
    if (!holds) throw new IllegalStateException(what);
  }

  /** It gives orders only through the interface that ContinuingAI calls. */
  public static class Interruptible extends PassiveAI implements InterruptibleAI {
    final AI rush;
    PlayerAction best;

    public Interruptible(UnitTypeTable table) {
      rush = new WorkerRush(table);
    }

    public void startNewComputation(int player, GameState game) throws Exception {
      best = rush.clone().getAction(player, game);
    }

    public void computeDuringOneGameFrame() {}

    public PlayerAction getBestActionSoFar() {
      return best;
    }
  }

  /** It changes its state in every way, and makes sure that it finds the game's own again. */
  public static class Vandal extends WorkerRush {
    final UnitTypeTable table;

    public Vandal(UnitTypeTable table) {
      super(table);
      this.table = table;
    }

    public PlayerAction getAction(int player, GameState game) {
      require(game.getPlayer(player).getResources() < 1000, "it kept the stock");
      PlayerAction orders = super.getAction(player, game);
      if (orders.isEmpty()) {
        game.getPlayer(player).setResources(1000);
        game.getUnits().forEach(unit -> unit.setHitPoints(50));
        game.removeUnit(game.getUnits().get(2));
        game.getUnits().add(new Unit(player, table.getUnitType("Heavy"), 4, 0));
        game.forceExecuteAllActions();
        game.cycle();
      }
      return orders;
    }
  }

  public static class Sorter extends PassiveAI {
    public PlayerAction getAction(int player, GameState game) {
      if (game.getTime() == 0) game.getUnits().sort(Comparator.comparing(unit -> -unit.getID()));
      require(game.getUnits().get(0).getID() > game.getUnits().get(1).getID(), "it was unsorted");
      return super.getAction(player, game);
    }
  }

  /** A rush that makes sure that the units that it has known are listed just while they live. */
  public static class Mourner extends WorkerRush {
    final List<Unit> known = new ArrayList<>();

    public Mourner(UnitTypeTable table) {
      super(table);
    }

    public PlayerAction getAction(int player, GameState game) {
      game.getUnits().stream().filter(unit -> !known.contains(unit)).forEach(known::add);
      for (Unit unit : known) {
        int left = unit.getType().isResource ? unit.getResources() : unit.getHitPoints();
        require(left > 0 == game.getUnits().contains(unit), "wrong about " + unit);
      }
      require(known.stream().map(Unit::getID).distinct().count() == known.size(), "an ID twice");
      return super.getAction(player, game);
    }
  }

  public static class Blind extends PassiveAI {
    public PlayerAction getAction(int player, GameState game) {
      require(game.getUnits().stream().noneMatch(u -> u.getPlayer() == 1 - player), "it sees");
      return super.getAction(player, game);
    }
  }

  /** It keeps its game in a static field. */
  public static class Static extends PassiveAI {
    static GameState mine;

    public void preGameAnalysis(GameState game, long ms) {
      mine = game;
    }

    public PlayerAction getAction(int player, GameState game) {
      require(mine == game, "another game has changed its field");
      return super.getAction(player, game);
    }
  }

  public static class Diarist extends PassiveAI {
    public void preGameAnalysis(GameState game, long ms, String folder) throws Exception {
      Path diary = Path.of(folder, "diary");
      Files.writeString(diary, ms + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }
  }

  public static class Geographer extends PassiveAI {
    public void preGameAnalysis(GameState game, long ms) throws Exception {
      PhysicalGameState map =
          PhysicalGameState.load("maps/8x8/basesWorkers8x8A.xml", game.getUnitTypeTable());
      require(map.equivalents(game.getPhysicalGameState()), "it is another map");
    }
  }

  public static class NoClone extends PassiveAI {
    UnitTypeTable table;

    public AI clone() {
      return null;
    }

    public void reset(UnitTypeTable table) {
      this.table = table;
    }

    public PlayerAction getAction(int player, GameState game) {
      require(table == game.getUnitTypeTable(), "it has no table");
      return super.getAction(player, game);
    }
  }

  /** It prints, and leaves a thread running. */
  public static class Restless extends PassiveAI {
    public void preGameAnalysis(GameState game, long ms) {
      System.out.println("thinking");
      Thread thread = new Thread(() -> {
        while (true) game.clone();
      });
      thread.setDaemon(false);
      thread.start();
    }
  }

  public static class Crasher extends PassiveAI {
    public PlayerAction getAction(int player, GameState game) {
      require(game.getTime() != 20, "oops");
      return super.getAction(player, game);
    }
  }

  public static class Native extends PassiveAI {
    public void preGameAnalysis(GameState game, long ms) {
      System.loadLibrary("absent");
    }
  }

  public static class Stillborn extends PassiveAI {
    public Stillborn() throws Exception {
      Files.readString(Path.of("no such weights"));
    }
  }

  public static class Demanding extends PassiveAI {
    public Demanding(int depth) {}
  }
}
