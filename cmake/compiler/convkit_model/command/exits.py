"""Turns whatever goes wrong into a message and a status."""

import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from ..errors import Refusal

REFUSED, BUG, INTERRUPTED = 1, 70, 130


def complain(model: Path, message: object) -> None:
    print(f"convkit: {model}: {message}", file=sys.stderr)


def status_of(work: Callable[[], int | None], model: Path, refused: int = REFUSED) -> int:
    try:
        status = work() or 0
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # The reader has had enough. Python would flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return refused
    except Refusal as refusal:
        complain(model, refusal)
        return refused
    except OSError as error:
        other = f"{error.filename}: " if error.filename not in (None, str(model)) else ""
        complain(model, f"{other}{error.strerror or error}")
        return refused
    except MemoryError:
        complain(model, "this machine has too little memory for it")
        return refused
    except Exception as error:
        place = traceback.extract_tb((error.__cause__ or error).__traceback__)[-1]
        complain(
            model,
            "this is a bug in convkit's model compiler, and no fault of the model. Please report "
            f"it, with the model if you can, and with this: {type(error).__name__}: {error} "
            f"({Path(place.filename).name}, line {place.lineno})",
        )
        return BUG
