"""Code that is written for one photo, with its networks run on several photos at once.

A job is a generator. Where it needs a network it says `answer = yield stage, question`. A stage is a
function from a list of questions to their answers, so one call serves every job that waits for it.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from hybridwing.errors import PhotoError

Result = TypeVar("Result")
Stage = Callable[[list[Any]], Sequence[Any]]
Job = Generator[tuple[Stage, Any], Any, Result]


def run_together(jobs: Sequence[Job[Result]]) -> list[Result | PhotoError]:
    """What each job returns, or the PhotoError that it raises."""
    results: dict[Job[Result], Result | PhotoError] = {}
    answers: dict[Job[Result], Any] = dict.fromkeys(jobs)
    while answers:
        waiting: dict[Stage, dict[Job[Result], Any]] = defaultdict(dict)
        for job, answer in answers.items():
            try:
                stage, question = job.send(answer)
                waiting[stage][job] = question
            except StopIteration as end:
                results[job] = end.value
            except PhotoError as error:
                # A copy: its traceback would keep the whole batch in memory, in a cycle.
                results[job] = PhotoError(*error.args)
        answers = {}
        for stage, questions in waiting.items():
            answers.update(zip(questions, stage(list(questions.values())), strict=True))
    return [results[job] for job in jobs]
