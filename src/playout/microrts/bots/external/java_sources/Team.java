package playout;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;

/** The Contestants of many games, asked by one call. They may come from different loaders. */
public final class Team {
  private final Callable<int[]>[] members;
  private final List<List<Integer>> lanes; // members of one loader, which must take turns
  private final int[][] answers;
  private final Throwable[] failures;

  public Team(Callable<int[]>[] members) {
    Map<Class<?>, List<Integer>> byLoader = new LinkedHashMap<>();
    for (int member = 0; member < members.length; member++) {
      byLoader.computeIfAbsent(members[member].getClass(), kind -> new ArrayList<>()).add(member);
    }
    this.members = members;
    lanes = new ArrayList<>(byLoader.values());
    answers = new int[members.length][];
    failures = new Throwable[members.length];
  }

  /** Each member's count of orders, and then all the orders. It throws the first one's failure. */
  public int[] ask() throws Throwable {
    Arrays.fill(failures, null);
    lanes.parallelStream().forEach(lane -> lane.forEach(this::askOne));
    if (culprit() >= 0) {
      throw failures[culprit()];
    }
    int end = members.length;
    int[] all = new int[end + Arrays.stream(answers).mapToInt(answer -> answer.length).sum()];
    for (int member = 0; member < members.length; member++) {
      all[member] = answers[member].length / Contestant.ORDER_FIELDS;
      System.arraycopy(answers[member], 0, all, end, answers[member].length);
      end += answers[member].length;
    }
    return all;
  }

  /** The first member that failed when last asked, or -1. */
  public int culprit() {
    for (int member = 0; member < members.length; member++) {
      if (failures[member] != null) {
        return member;
      }
    }
    return -1;
  }

  private void askOne(int member) {
    try {
      answers[member] = members[member].call();
    } catch (Throwable failure) {
      failures[member] = failure;
    }
  }
}
