"""The program under test, on a machine in some time zone."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kit.engine import Engine
from kit.patience import SECONDS
from kit.values import parse_json


@dataclass(frozen=True)
class Skep(Engine):
    home: Path
    zone: str
    variables: Mapping[str, str] = field(default_factory=dict)

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, "SKEP_HOME": str(self.home), "TZ": self.zone, **self.variables}

    def run(self, statements: Sequence[str], settings: Mapping[str, str], query: str | None) -> list[dict[str, Any]]:
        script = [*(f"SET {key}={value}" for key, value in settings.items()), *statements, query or ""]
        done = subprocess.run(
            [os.environ["SKEP"], "sql", "--format", "json"],
            input=";\n".join(script),
            env=self.environment,
            capture_output=True,
            encoding="utf-8",
            check=False,
            timeout=SECONDS,
        )
        if done.returncode:
            raise AssertionError(f"skep failed\n{done.stderr}")
        return list(parse_json(done.stdout)) if query else []
