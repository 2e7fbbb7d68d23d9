package playout;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.Arrays;

/** A state of the true game, in memory that java_snapshot.py fills: a head, then a row a unit. */
final class Snapshot {
  static final int TIME = 0;
  static final int FIRST_STOCK = 1; // the second follows it
  static final int CANCELLATIONS = 3;
  static final int VIEWER = 4;
  static final int ASKED = 5;
  static final int UNITS = 6;
  private static final int HEAD_WORDS = 7;

  static final int SERIAL = 0;
  static final int TYPE = 1;
  static final int OWNER = 2;
  static final int X = 3;
  static final int Y = 4;
  static final int HP = 5;
  static final int LOAD = 6;
  static final int KIND = 7; // this and the rest describe the unit's running order
  static final int FIRST = 8;
  static final int SECOND = 9;
  static final int ISSUED = 10;
  private static final int RANK = 11;
  private static final int ROW_WORDS = 12;

  static final int NONE = -1; // as a viewer, or as a kind of order
  private static final int ROW_BITS = 16;

  private final LongBuffer words;

  Snapshot(ByteBuffer memory) {
    words = memory.order(ByteOrder.nativeOrder()).asLongBuffer();
  }

  int head(int field) {
    return (int) words.get(field);
  }

  int get(int row, int field) {
    return (int) word(row, field);
  }

  private long word(int row, int field) {
    return words.get(HEAD_WORDS + row * ROW_WORDS + field);
  }

  /** The rows of the units that have running orders, in the order in which those were issued. */
  int[] busyRows() {
    long[] keys = new long[head(UNITS)];
    int count = 0;
    for (int row = 0; row < keys.length; row++) {
      if (get(row, KIND) != NONE) {
        keys[count++] = word(row, RANK) << ROW_BITS | row;
      }
    }
    Arrays.sort(keys, 0, count);
    int[] rows = new int[count];
    for (int at = 0; at < count; at++) {
      rows[at] = (int) (keys[at] & ((1 << ROW_BITS) - 1));
    }
    return rows;
  }
}
