// For a state or trace file: the median seconds in which Java's microRTS loads it, and saves it.
import java.io.BufferedWriter;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;
import org.jdom.Element;
import org.jdom.input.SAXBuilder;
import rts.GameState;
import rts.Trace;
import rts.units.UnitTypeTable;
import util.XMLWriter;

public class TimeFiles {
  static final UnitTypeTable TABLE = new UnitTypeTable();
  static final double SECONDS = 3; // of warming, and again of timing

  public static void main(String[] arguments) throws Exception {
    Path path = Path.of(arguments[0]), copy = path.resolveSibling("java-" + path.getFileName());
    Object loaded = load(path);
    System.out.println(warmed(() -> load(path)) + " " + warmed(() -> save(loaded, copy)));
  }

  static Object load(Path path) throws Exception {
    if (path.toString().endsWith(".json")) return GameState.fromJSON(Files.readString(path), TABLE);
    InputStream file = Files.newInputStream(path);
    try (InputStream input = path.toString().endsWith(".zip") ? new ZipInputStream(file) : file) {
      if (input instanceof ZipInputStream zip) zip.getNextEntry();
      Element root = new SAXBuilder().build(input).getRootElement();
      return root.getName().equals("rts.Trace") ? new Trace(root) : GameState.fromXML(root, TABLE);
    }
  }

  static Path save(Object loaded, Path path) throws Exception {
    OutputStream output = Files.newOutputStream(path);
    if (path.toString().endsWith(".zip")) {
      ZipOutputStream zip = new ZipOutputStream(output);
      zip.putNextEntry(new ZipEntry("trace.xml"));
      output = zip;
    }
    try (Writer writer = new BufferedWriter(new OutputStreamWriter(output))) {
      if (loaded instanceof Trace trace) trace.toxml(new XMLWriter(writer));
      else if (path.toString().endsWith(".xml")) ((GameState) loaded).toxml(new XMLWriter(writer));
      else ((GameState) loaded).toJSON(writer);
    }
    return path;
  }

  static double warmed(Callable<Object> call) throws Exception {
    median(call);
    return median(call);
  }

  static double median(Callable<Object> call) throws Exception {
    var times = new ArrayList<Double>();
    for (double total = 0; total < SECONDS; total += times.get(times.size() - 1)) {
      long started = System.nanoTime();
      call.call();
      times.add((System.nanoTime() - started) / 1e9);
    }
    Collections.sort(times);
    return times.get(times.size() / 2);
  }
}
