package playout;

import ai.core.AI;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.Callable;
import rts.GameState;
import rts.PartiallyObservableGameState;
import rts.PlayerAction;
import rts.UnitAction;
import rts.units.Unit;
import rts.units.UnitTypeTable;
import util.Pair;

/** A bot in one game. Each call first follows the true game to the state in the snapshot. */
public final class Contestant implements Callable<int[]> {
  static final int ORDER_FIELDS = 6; // time, serial, first, second, player and kind

  private interface Work<T> {
    T run() throws Exception;
  }

  private final Snapshot snapshot;
  private final boolean hasFog;
  private Mirror mirror;
  private AI bot;
  private long nextId; // Java has one counter for all games; each of ours has its own

  public Contestant(ByteBuffer memory, boolean hasFog) {
    this.snapshot = new Snapshot(memory);
    this.hasFog = hasFog;
  }

  /** `ids` has the ID of each unit in the snapshot, and `nextId` is that of the next to be made. */
  public void setUp(String tableXml, int width, String terrain, long[] ids, long nextId)
      throws Exception {
    inTurn(() -> mirror = new Mirror(snapshot, Bots.table(tableXml), width, terrain, ids));
    this.nextId = nextId;
  }

  /** `ms` is its time budget, or -1 for its own. */
  public void enter(String name, int ms, boolean isContinuing) throws Exception {
    UnitTypeTable table = mirror.game.getUnitTypeTable();
    inTurn(() -> bot = Bots.make(name, table, ms, isContinuing));
  }

  /** As in Java's tournament, this shows the whole state, even under fog. */
  public void analyse(long ms, String folder) throws Exception {
    inTurn(
        () -> {
          bot.preGameAnalysis(mirror.game, ms, folder);
          return null;
        });
  }

  /** The bot's orders in this cycle, each as ORDER_FIELDS numbers. */
  @Override
  public int[] call() throws Exception {
    return inTurn(
        () -> {
          mirror.follow();
          int player = snapshot.head(Snapshot.ASKED);
          PlayerAction answer = bot.getAction(player, shownTo(player));
          if (answer == null) {
            throw new NullPointerException("its getAction returned null");
          }
          return orders(answer, player);
        });
  }

  public void end(int winner) throws Exception {
    inTurn(
        () -> {
          mirror.follow();
          bot.gameOver(winner);
          return null;
        });
  }

  /** How often Java's game has differed from the true one. */
  public int corrections() {
    return mirror.corrections;
  }

  private GameState shownTo(int player) {
    int viewer = hasFog ? player : snapshot.head(Snapshot.VIEWER);
    if (viewer == Snapshot.NONE) {
      return mirror.game;
    }
    return new PartiallyObservableGameState(mirror.game, viewer);
  }

  /** Less those for no unit of the player's. Java's rules say which are legal; the rest wait. */
  private int[] orders(PlayerAction answer, int player) {
    int[] numbers = new int[answer.getActions().size() * ORDER_FIELDS];
    int count = 0;
    for (Pair<Unit, UnitAction> order : answer.getActions()) {
      Mirror.Twin twin = order.m_b == null ? null : mirror.addressee(order.m_a);
      if (twin == null || twin.owner != player) {
        continue;
      }
      boolean isWait = order.m_b.getType() == UnitAction.TYPE_NONE;
      if (!isWait && !order.m_a.canExecuteAction(order.m_b, mirror.game)) {
        order.m_b = new UnitAction(UnitAction.TYPE_NONE, order.m_b.ETA(order.m_a));
      }
      order.m_a = twin.unit;
      twin.given = order.m_b;
      numbers[count++] = snapshot.head(Snapshot.TIME);
      numbers[count++] = twin.serial;
      numbers[count++] = Orders.first(order.m_b);
      numbers[count++] = Orders.second(order.m_b);
      numbers[count++] = player;
      numbers[count++] = order.m_b.getType();
    }
    return Arrays.copyOf(numbers, count);
  }

  /** Games that share their classes share static fields too, so they take turns. */
  private <T> T inTurn(Work<T> work) throws Exception {
    Thread thread = Thread.currentThread();
    ClassLoader usual = thread.getContextClassLoader();
    synchronized (Contestant.class) {
      thread.setContextClassLoader(Contestant.class.getClassLoader());
      Unit.next_ID = nextId;
      try {
        return work.run();
      } finally {
        nextId = Unit.next_ID;
        thread.setContextClassLoader(usual);
      }
    }
  }
}
