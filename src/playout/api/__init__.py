"""The public calls that take names, such as `moba`, `rts` and `gym:ID`.

Each turns names into objects and calls the right wing. A game is imported only when it is named.
"""
