"""The `flockear` command: one module for each subcommand."""
