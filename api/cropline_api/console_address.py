"""Where the console is served. The API links to it, and may not import it."""

PREFIX = "/console"
