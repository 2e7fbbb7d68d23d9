"""Games, tournaments and their results."""
