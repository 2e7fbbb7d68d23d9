"""Bots that run outside: in a JVM, behind a socket, or in a process of their own."""
