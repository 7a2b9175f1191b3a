"""Real servers on loopback, for tests. Each has a module whose `serve` runs it and gives the variables to reach it."""

import sys
from pathlib import Path

# The benchmark's harness knows how to run a server, and `python -m servers` has no other way to find it.
sys.path.append(str(Path(__file__).parents[2] / "bench"))
