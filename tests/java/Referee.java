// Plays one game in Java's microRTS for each four arguments: a map's file, two players, and "fog" or
// "clear". A player is a class, or json:PORT or xml:PORT for Java's own socket client. For each it
// prints the winner, the last cycle, and the units. With "timed", which has no fog, the milliseconds of
// each player's first and slowest answers take the place of the units.
import ai.core.AI;
import ai.socket.SocketAI;
import java.io.PrintStream;
import rts.GameState;
import rts.PartiallyObservableGameState;
import rts.PhysicalGameState;
import rts.PlayerAction;
import rts.units.Unit;
import rts.units.UnitTypeTable;

public class Referee {
  public static void main(String[] words) throws Exception {
    PrintStream results = System.out;
    System.setOut(System.err);
    for (int at = 0; at < words.length; at += 4) {
      UnitTypeTable table = new UnitTypeTable();
      Unit.next_ID = 0; // as in a new process; some bots go through hash tables of IDs
      GameState game = new GameState(PhysicalGameState.load(words[at], table), table);
      AI[] players = {player(words[at + 1], table), player(words[at + 2], table)};
      double[][] answers = play(game, players, words[at + 3].equals("fog"));
      results.print(game.winner() + " " + game.getTime());
      if (words[at + 3].equals("timed")) {
        for (double[] ms : answers) {
          results.print(" " + ms[0] + " " + ms[1]);
        }
      } else {
        for (Unit unit : game.getUnits()) {
          results.print(" " + unit.getType().name + "," + unit.getX() + "," + unit.getY());
        }
      }
      results.println();
    }
    System.exit(0);
  }

  static AI player(String name, UnitTypeTable table) throws Exception {
    String[] parts = name.split(":");
    if (parts.length == 1) {
      return (AI) Class.forName(name).getConstructor(UnitTypeTable.class).newInstance(table);
    }
    int language = parts[0].equals("xml") ? SocketAI.LANGUAGE_XML : SocketAI.LANGUAGE_JSON;
    return new SocketAI(100, 0, "127.0.0.1", Integer.parseInt(parts[1]), language, table);
  }

  static double[][] play(GameState game, AI[] players, boolean fog) throws Exception {
    double[][] answers = new double[2][2];
    for (AI player : players) {
      player.reset();
    }
    do {
      PlayerAction[] orders = new PlayerAction[2];
      for (int seat = 0; seat < 2; seat++) {
        GameState shown = fog ? new PartiallyObservableGameState(game, seat) : game;
        if (game.getTime() == 0 && players[seat] instanceof SocketAI) {
          players[seat].preGameAnalysis(shown, 100);
        }
        long asked = System.nanoTime();
        orders[seat] = players[seat].getAction(seat, shown);
        double ms = (System.nanoTime() - asked) / 1e6;
        answers[seat][0] = game.getTime() == 0 ? ms : answers[seat][0];
        answers[seat][1] = Math.max(answers[seat][1], ms);
      }
      game.issueSafe(orders[0]);
      game.issueSafe(orders[1]);
    } while (!game.cycle() && game.getTime() < 3000);
    for (AI player : players) {
      player.gameOver(game.winner());
    }
    return answers;
  }
}
