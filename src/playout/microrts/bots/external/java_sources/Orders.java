package playout;

import rts.UnitAction;
import rts.units.UnitTypeTable;

/** Java's actions, to and from the `kind`, `first` and `second` of an ORDER record. */
final class Orders {
  private Orders() {}

  static int first(UnitAction action) {
    boolean isAttack = action.getType() == UnitAction.TYPE_ATTACK_LOCATION;
    return isAttack ? action.getLocationX() : action.getDirection();
  }

  static int second(UnitAction action) {
    switch (action.getType()) {
      case UnitAction.TYPE_ATTACK_LOCATION:
        return action.getLocationY();
      case UnitAction.TYPE_PRODUCE:
        return action.getUnitType().ID;
      default:
        return 0;
    }
  }

  /** Whether an action is the running order in a row. */
  static boolean isRunning(UnitAction action, Snapshot snapshot, int row) {
    int kind = snapshot.get(row, Snapshot.KIND);
    boolean hasSecond = kind == UnitAction.TYPE_ATTACK_LOCATION || kind == UnitAction.TYPE_PRODUCE;
    return action != null
        && action.getType() == kind
        && first(action) == snapshot.get(row, Snapshot.FIRST)
        && (!hasSecond || second(action) == snapshot.get(row, Snapshot.SECOND));
  }

  static UnitAction running(Snapshot snapshot, int row, UnitTypeTable table) {
    int kind = snapshot.get(row, Snapshot.KIND);
    int first = snapshot.get(row, Snapshot.FIRST);
    int second = snapshot.get(row, Snapshot.SECOND);
    switch (kind) {
      case UnitAction.TYPE_ATTACK_LOCATION:
        return new UnitAction(kind, first, second);
      case UnitAction.TYPE_PRODUCE:
        return new UnitAction(kind, first, table.getUnitType(second));
      default:
        return new UnitAction(kind, first);
    }
  }
}
