"""The Simulator protocol, and adapters for finite MDPs, unbatched Python and Gymnasium."""
