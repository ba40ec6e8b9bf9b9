"""`Gateway`: all that a server does with a call, inside a program and with no HTTP."""
