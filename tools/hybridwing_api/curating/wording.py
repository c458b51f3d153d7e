"""The commands' messages, as the page gives them: with its own controls in place of their options."""

import logging
import re

from hybridwing_api.bad_input import describe_error

# In this order. The first few drop advice that only a terminal can follow.
_IN_THE_APP = {
    r"[,;]? (or )?choose another (--out|name,?)": "",
    r";? or pass --force[^.]*": ", and try again",
    r"say which is which, with( --column \w+=HEADER)+": "say what each column holds",
    r"give --column filename=HEADER": "choose “Photo”",
    r"with --column filename=HEADER": "by choosing “Photo” for it",
    r"add --pure \S+": "tick them under “If a subspecies was left out”",
    r"with predict --among": "under Screen, with “Name only the subspecies of my region”",
    r" with `hybridwing split`": " under Screen",
    r"--column:?": "The column for",
    r"--labels": "your table",
    r"--along": "“Clines”",
    r"--learn": "The scored column",
    r"--between": "“An index”",
    r"--pixels-per-mm": "“Pixels per millimetre”",
    r"--ruler": "the ruler",
}


def in_the_app(message: str) -> str:
    """A command's note or error."""
    for option, control in _IN_THE_APP.items():
        message = re.sub(option, control, message)
    return message


def sentence(error: Exception) -> str:
    """Any error."""
    if not (cause := describe_error(error)):
        logging.getLogger("hybridwing").error("A fault in hybridwing:", exc_info=error)
        cause = f"hybridwing has a fault, and could not do that ({type(error).__name__}: {error})"
    return in_the_app(cause)
