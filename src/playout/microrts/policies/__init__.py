"""Every compiled player, behind one dispatch: random, rushes, models and the script."""
