"""Being a guest in another program's process: fork, exit, signals, threads and the log."""
