"""A stand-in daemon that is cheap enough not to be what is measured."""

from __future__ import annotations

import os
import re
import subprocess
from abc import ABC, abstractmethod

from agent import Agent


class SkimmingAgent(Agent, ABC):
    """Parses only the lines of dynamic configuration."""

    _CONTROL = re.compile(rb"^(?:CONFIG|FUNCTION_RESULT_(?:BEGIN|END)).*\n", re.M)

    @abstractmethod
    def skim(self, lines: bytes) -> None:
        """Sees whole lines and whole samples as they arrive, with the newline before each line."""

    def _read(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        rest = b""
        while chunk := os.read(process.stdout.fileno(), 1 << 20):
            lines, _, rest = (b"\n" + rest + chunk).rpartition(b"\n")
            if (begin := lines.rfind(b"\nBEGIN ")) >= 0 and lines.find(b"\nEND", begin) < 0:
                lines, rest = lines[:begin], lines[begin + 1 :] + b"\n" + rest
            with self._lock:
                self.skim(lines)
                if b"\nCONFIG" in lines or b"\nFUNCTION_RESULT" in lines:
                    for match in self._CONTROL.finditer(lines + b"\n"):
                        self.reader.feed(match.group().decode())
