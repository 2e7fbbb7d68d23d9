package playout;

import ai.core.AI;
import ai.core.AIWithComputationBudget;
import ai.core.ContinuingAI;
import ai.core.InterruptibleAI;
import java.io.StringReader;
import java.lang.reflect.Constructor;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.Map;
import org.jdom.input.SAXBuilder;
import rts.units.UnitType;
import rts.units.UnitTypeTable;

/** Making a bot ready for a game, by the steps of Java's tournament. */
public final class Bots {
  private static final int OWN_BUDGET = -1;
  private static final int NO_LIMIT = -1;
  private static final int COMPETITION_MS = 100;

  // All games share a table, as in a tournament, since bots keep its types in static fields.
  private static final Map<String, UnitTypeTable> TABLES = new HashMap<>();

  private Bots() {}

  /** Throws unless the class is a bot that can be made. It runs none of the bot's code. */
  public static void check(String name) throws ReflectiveOperationException {
    constructor(name);
  }

  static UnitTypeTable table(String xml) throws Exception {
    if (!TABLES.containsKey(xml)) {
      UnitTypeTable table =
          UnitTypeTable.fromXML(new SAXBuilder().build(new StringReader(xml)).getRootElement());
      for (UnitType type : table.getUnitTypes()) {
        type.name = type.name.intern(); // Java's own are literals, and bots compare them with ==
      }
      TABLES.put(xml, table);
    }
    return TABLES.get(xml);
  }

  static AI make(String name, UnitTypeTable table, int ms, boolean isContinuing) throws Exception {
    AI bot = copyOf(construct(name, table));
    if (bot instanceof AIWithComputationBudget) {
      setBudget((AIWithComputationBudget) bot, ms);
    }
    if (constructor(name).getParameterCount() == 0) {
      bot.reset(table); // its only way to learn the table
    }
    if (isContinuing && bot instanceof InterruptibleAI) {
      bot = new ContinuingAI(bot);
    }
    bot.reset();
    return bot;
  }

  private static Constructor<?> constructor(String name) throws ReflectiveOperationException {
    Class<?> kind = Class.forName(name, false, Bots.class.getClassLoader());
    if (!AI.class.isAssignableFrom(kind)) {
      throw new InstantiationException(name + " is not a subclass of ai.core.AI");
    }
    if (Modifier.isAbstract(kind.getModifiers()) || !Modifier.isPublic(kind.getModifiers())) {
      throw new InstantiationException(name + " must be public, and not abstract");
    }
    for (Class<?>[] parameters : new Class<?>[][] {{UnitTypeTable.class}, {}}) {
      try {
        return kind.getConstructor(parameters);
      } catch (NoSuchMethodException absent) {
        continue;
      }
    }
    throw new InstantiationException(
        name + " needs a public constructor that takes a UnitTypeTable, or nothing");
  }

  private static AI construct(String name, UnitTypeTable table) throws Exception {
    Constructor<?> maker = constructor(name);
    return (AI) (maker.getParameterCount() == 0 ? maker.newInstance() : maker.newInstance(table));
  }

  /** A tournament plays a clone. Where `clone` is a stub or a parent's, the bot itself plays. */
  private static AI copyOf(AI bot) {
    try {
      AI copy = bot.clone();
      return copy != null && copy.getClass() == bot.getClass() ? copy : bot;
    } catch (RuntimeException stub) {
      return bot;
    }
  }

  private static void setBudget(AIWithComputationBudget bot, int ms) {
    boolean hasOwn = bot.getTimeBudget() > 0 || bot.getIterationsBudget() > 0;
    if (ms != OWN_BUDGET || !hasOwn) {
      bot.setTimeBudget(ms == OWN_BUDGET ? COMPETITION_MS : ms);
      bot.setIterationsBudget(NO_LIMIT);
    }
  }
}
