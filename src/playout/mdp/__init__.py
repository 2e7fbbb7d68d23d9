"""The Simulator protocol, and adapters for finite MDPs, plain Python and Gymnasium."""
