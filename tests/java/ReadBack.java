// Reads a file that playout wrote with Java's microRTS, and prints what Java made of it as JSON.
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jdom.Element;
import org.jdom.input.SAXBuilder;
import rts.GameState;
import rts.PhysicalGameState;
import rts.Trace;
import rts.units.UnitTypeTable;

public class ReadBack {
  public static void main(String[] files) throws Exception {
    PrintWriter out = new PrintWriter(System.out);
    for (String file : files) {
      read(file, out);
      out.println();
    }
    out.flush();
  }

  static void read(String file, PrintWriter out) throws Exception {
    UnitTypeTable table = new UnitTypeTable();
    Path path = Path.of(file);
    switch (path.getFileName().toString()) {
      case "map.xml" -> PhysicalGameState.load(file, table).toJSON(out);
      case "map.json" -> PhysicalGameState.fromJSON(com.eclipsesource.json.Json.parse(Files.readString(path)).asObject(), table).toJSON(out);
      case "state.xml" -> GameState.fromXML(root(file), table).toJSON(out);
      case "state.json" -> GameState.fromJSON(Files.readString(path), table).toJSON(out);
      case "table.xml" -> UnitTypeTable.fromXML(root(file)).toJSON(out);
      case "table.json" -> UnitTypeTable.fromJSON(Files.readString(path)).toJSON(out);
      case "trace.xml" -> replay(new Trace(root(file)), out);
      case "trace.zip" -> {
        try (var zip = new java.util.zip.ZipInputStream(Files.newInputStream(path))) {
          zip.getNextEntry();
          replay(new Trace(new SAXBuilder().build(zip).getRootElement()), out);
        }
      }
      default -> throw new IllegalArgumentException(file);
    }
  }

  static Element root(String file) throws Exception {
    return new SAXBuilder().build(new java.io.File(file)).getRootElement();
  }

  /** Java plays the trace's orders itself, and prints the last state. */
  static void replay(Trace trace, PrintWriter out) throws Exception {
    trace.getGameStateAtCycle(trace.getLength()).toJSON(out);
  }
}
