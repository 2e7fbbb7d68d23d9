// Runs microRTS's own FixedOpponentsTournament, with time for analysis, and prints its table. The
// arguments are the rounds, the last cycle, the budget in ms, the ms for which the opponent analyses,
// a folder, the maps' files joined by commas, and a port. In each round, on each map, Java's socket
// client plays a WorkerRush from both seats, in JSON and in XML.
import ai.abstraction.WorkerRush;
import ai.core.AI;
import ai.socket.SocketAI;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import rts.GameState;
import rts.units.UnitTypeTable;
import tournaments.FixedOpponentsTournament;

public class Cup {
  static final UnitTypeTable TABLE = new UnitTypeTable();
  static final List<AI> CLONES = new ArrayList<>(); // so that the collector closes no connection

  public static void main(String[] words) throws Exception {
    int rounds = Integer.parseInt(words[0]);
    int cycles = Integer.parseInt(words[1]);
    int budget = Integer.parseInt(words[2]);
    long analysis = Long.parseLong(words[3]);
    List<String> maps = List.of(words[5].split(","));
    int port = Integer.parseInt(words[6]);
    for (int language : new int[] {SocketAI.LANGUAGE_JSON, SocketAI.LANGUAGE_XML}) {
      List<AI> ours = List.of(new Client(port, language));
      List<AI> theirs = List.of(new Analyst());
      Object[] options = {
        maps, rounds, cycles, budget, -1, analysis, analysis, true, true, false, true, TABLE, null,
        new PrintWriter(System.out), new StringWriter(), words[4]
      };
      run(ours, theirs, options);
      run(theirs, ours, options);
    }
    System.exit(0);
  }

  // The method is static in the fetched jar. In today's microRTS, the constructor takes the bots.
  static void run(List<AI> first, List<AI> second, Object[] options) throws Exception {
    Class<?> kind = FixedOpponentsTournament.class;
    for (Method method : kind.getMethods()) {
      if (!method.getName().equals("runTournament")) {
        continue;
      }
      if (Modifier.isStatic(method.getModifiers())) {
        method.invoke(null, Stream.concat(Stream.of(first, second), Stream.of(options)).toArray());
      } else {
        method.invoke(kind.getConstructors()[0].newInstance(first, second), options);
      }
    }
  }

  static class Client extends SocketAI {
    Client(int port, int language) throws Exception {
      super(100, -1, "127.0.0.1", port, language, TABLE);
    }

    @Override
    public AI clone() {
      AI clone = super.clone();
      CLONES.add(clone);
      return clone;
    }
  }

  static class Analyst extends WorkerRush {
    Analyst() {
      super(TABLE);
    }

    @Override
    public AI clone() {
      return new Analyst();
    }

    @Override
    public void preGameAnalysis(GameState state, long ms, String folder) throws Exception {
      Thread.sleep(ms);
    }
  }
}
