"""An open one-against-one MOBA. `docs/moba.md` gives its rules."""

MOBA_FORMAT = "playout-moba-replay"  # here, so that telling a file's kind loads no kernels
