"""The Bot protocol, spec strings, and thin wrappers of policies and searches."""
