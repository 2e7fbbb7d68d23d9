// Plays one game in Java's own tournament class for each five arguments: a map's file, two bots'
// classes, "fog" or "clear", and a folder for the bots' folders. For each it prints the winner, the
// last cycle, and the player that crashed or -1. The property "ms" is the bots' time budget.
import ai.core.AI;
import java.io.PrintStream;
import java.io.StringWriter;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import rts.units.Unit;
import rts.units.UnitTypeTable;
import tournaments.FixedOpponentsTournament;

public class Competition {
  static final UnitTypeTable TABLE = new UnitTypeTable();
  static final int MS = Integer.getInteger("ms");

  public static void main(String[] words) throws Exception {
    PrintStream results = System.out;
    System.setOut(System.err);
    for (int at = 0; at < words.length; at += 5) {
      Unit.next_ID = 0; // as in a new process
      boolean isClear = words[at + 3].equals("clear");
      String table = play(words[at], bot(words[at + 1]), bot(words[at + 2]), isClear, words[at + 4]);
      String[] row = table.split("timedout\n")[1].split("\t");
      results.println(row[5] + " " + row[4] + " " + row[6]);
    }
    System.exit(0);
  }

  static List<AI> bot(String name) throws Exception {
    return List.of((AI) Class.forName(name).getConstructor(UnitTypeTable.class).newInstance(TABLE));
  }

  static String play(String map, List<AI> first, List<AI> second, boolean isClear, String folder)
      throws Exception {
    StringWriter out = new StringWriter();
    List<Object> settings = new ArrayList<>(List.of(List.of(map), 1, 3000, MS, -1, 1000, 1000));
    StringWriter progress = new StringWriter();
    settings.addAll(Arrays.asList(isClear, false, false, true, TABLE, null, out, progress, folder));
    Class<?> kind = FixedOpponentsTournament.class;
    Method run =
        Arrays.stream(kind.getMethods()).filter(m -> m.getName().equals("runTournament")).findAny().get();
    if (Modifier.isStatic(run.getModifiers())) { // as in MicroRTS-Py's jar
      settings.addAll(0, List.of(first, second));
      run.invoke(null, settings.toArray());
    } else {
      Object tournament = kind.getConstructor(List.class, List.class).newInstance(first, second);
      run.invoke(tournament, settings.toArray());
    }
    return out.toString();
  }
}
