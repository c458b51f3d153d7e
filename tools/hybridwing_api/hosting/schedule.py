"""When a competition's phases run, and how often an entrant may submit."""

import datetime as dt
import logging
from dataclasses import dataclass

from hybridwing.errors import HybridwingError

Moment = str | dt.date  # A day, or a time, which is in UTC unless it names its zone.
DAILY_SUBMISSIONS, SUBMISSIONS, FINAL_SUBMISSIONS = 5, 100, 1
_SECOND = dt.timedelta(seconds=1)


@dataclass(frozen=True)
class Phase:
    """One phase's rules. Its times are in UTC, and `end` is its last second."""

    name: str
    start: dt.datetime
    end: dt.datetime | None
    daily_submissions: int
    submissions: int

    def __str__(self) -> str:
        until = f"to {self.end} UTC" if self.end else "UTC, with no end"
        daily = f", {self.daily_submissions} a day" * (self.daily_submissions < self.submissions)
        return f"{self.name}: from {self.start} {until}; submissions: {self.submissions}{daily}"


def _now() -> dt.datetime:
    return dt.datetime.now(dt.timezone.utc).replace(tzinfo=None)


def _read(moment: Moment, option: str, time_of_day: dt.time = dt.time.min) -> dt.datetime:
    text = str(moment).strip().upper().removesuffix("UTC").removesuffix("Z").strip()
    try:
        read = dt.datetime.fromisoformat(text)
    except ValueError:
        raise HybridwingError(
            f"{option} is {str(moment)!r}; write a day as 2030-03-01, or a time as "
            '"2030-03-01 17:00" (UTC) or "2030-03-01 17:00-05:00"'
        ) from None
    if len(text) <= len("2030-03-01"):
        read = dt.datetime.combine(read, time_of_day)
    in_utc = read.astimezone(dt.timezone.utc) if read.tzinfo else read
    return in_utc.replace(tzinfo=None, microsecond=0)


def plan_phases(
    start: Moment | None,
    final_start: Moment | None,
    end: Moment | None,
    daily_submissions: int,
    submissions: int,
    final_submissions: int,
) -> list[Phase]:
    """The development phase, and the final one if it has a start. A day given as `end` is included."""
    if min(daily_submissions, submissions, final_submissions) < 1:
        raise HybridwingError("each limit on submissions must be 1 or more")
    first = _read(start or _now().date(), "--start")
    last = _read(end, "--end", dt.time.max) if end else None
    second = _read(final_start, "--final-start") if final_start else None
    daily = min(daily_submissions, submissions)
    phases = [Phase("Development", first, second - _SECOND if second else last, daily, submissions)]
    if second:
        phases.append(Phase("Final", second, last, final_submissions, final_submissions))
    for phase in phases:
        if phase.end and phase.end <= phase.start:
            raise HybridwingError(
                f"the {phase.name.lower()} phase would end at {phase.end} UTC, before it starts at "
                f"{phase.start}; the order is --start (today if omitted), --final-start, --end"
            )
        if phase.end and phase.end < _now():
            logging.getLogger("hybridwing").warning(
                "Warning: the %s phase has already ended.", phase.name.lower()
            )
    return phases
