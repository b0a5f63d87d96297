"""Questions that only the user can settle, and the settings that answer them."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from bestpoint.errors import InputError

Result = TypeVar("Result")
Spelling = Callable[[str, Any], str]


def as_keyword(name: str, value: Any) -> str:
    shown = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
    return f"{name}={'' if value is None else shown}"


_SPELLING: ContextVar[Spelling] = ContextVar("spelling", default=as_keyword)


def setting(name: str, value: Any = None) -> str:
    """A setting as the user would type it: zeros="skip" in Python, and --zeros skip in a command."""
    return _SPELLING.get()(name, value)


@contextmanager
def settings_spelled(spelling: Spelling) -> Iterator[None]:
    """Have the messages that are made in this block name settings in another way than Python's."""
    token = _SPELLING.set(spelling)
    try:
        yield
    finally:
        _SPELLING.reset(token)


@dataclass(frozen=True)
class Question:
    """Something that a file leaves open.

    Attributes
    ----------
    problem : str
        What was found, and where.
    setting : str
        The keyword that answers it.
    choices : mapping
        Each value for that keyword, with what it means. The likeliest comes first.

    Examples
    --------
    >>> print(Question("Row 4 looks like a total.", "totals", {"skip": "leave it out"}))
    Row 4 looks like a total.
      totals="skip": leave it out
    """

    problem: str
    setting: str
    choices: Mapping[Any, str]

    def __str__(self) -> str:
        choices = (
            f"  {setting(self.setting, value)}{f': {meaning}' if meaning else ''}"
            for value, meaning in self.choices.items()
        )
        return "\n".join([self.problem, *choices])


class QuestionError(InputError):
    """The input has more than one reading. Give a setting for each of the questions, and call again.

    Attributes
    ----------
    questions : tuple of Question
        All that arise when each earlier one is given its first choice.
    obstacle : str or None
        A refusal that is still in the way after that.
    """

    def __init__(self, *questions: Question, obstacle: str | None = None) -> None:
        super().__init__(*questions)
        self.questions, self.obstacle = questions, obstacle

    @property
    def answers(self) -> dict[str, Any]:
        """The first choice of each question, as keywords."""
        return {question.setting: next(iter(question.choices)) for question in self.questions}

    def __str__(self) -> str:
        parts = list(map(str, self.questions))
        if len(parts) > 1:
            parts = [f"{number}. {part}" for number, part in enumerate(parts, start=1)]
            parts.insert(0, f"There are {len(parts)} questions.")
        return "\n".join([*parts, *([f"After that, this remains: {self.obstacle}"] if self.obstacle else [])])


def ask(problem: str, name: str, choices: Mapping[Any, str] | Sequence[Any]) -> InputError:
    """The error to raise for a question. With nothing to choose from, it is a plain refusal."""
    if not choices:
        return InputError(problem)
    meanings = choices if isinstance(choices, Mapping) else dict.fromkeys(choices, "")
    return QuestionError(Question(problem, name, meanings))


def taken_from(settings: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Remove from the `settings` those that have these `names`, and return them."""
    return {name: settings.pop(name) for name in names if name in settings}


def with_all_questions(job: Callable[..., Result], settings: Mapping[str, Any]) -> Result:
    """Run a job that changes nothing. If it asks, try it with the first choice to learn what else it asks."""
    asked: list[Question] = []
    while True:
        answers = QuestionError(*asked).answers
        try:
            result = job(**{**settings, **answers})
        except InputError as error:
            if isinstance(error, QuestionError) and not error.answers.keys() & answers.keys():
                asked += error.questions
                continue
            if not asked:
                raise
            raise QuestionError(*asked, obstacle=str(error)) from None
        if asked:
            raise QuestionError(*asked)
        return result
