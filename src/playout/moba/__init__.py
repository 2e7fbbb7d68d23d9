"""An open one-against-one MOBA. `docs/moba.md` gives its rules."""
