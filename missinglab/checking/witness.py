"""Run an answer and report what it does. A witness never sees what is expected of it.

Requests and replies are plain data, so at grading the witness can sit in the student's process
while the judge stays outside.
"""

import inspect
import io
import logging
import sys
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from copy import deepcopy
from types import FrameType
from typing import Any

import numpy as np

from missinglab.checking import errors, serialise
from missinglab.checking.sampling import FitSampler, FunctionSampler, Progress
from missinglab.checking.values import normalise
from missinglab.checking.verdict import CheckerFault, Outcome, Unusable


class Witness:
    def __init__(self, answer: Any, progress: Progress = lambda fraction: None):
        self.answer, self.progress = answer, progress

    def ask(self, request: str, **details: Any) -> Any:
        """Carry out one request. Whatever the answer does wrong is raised as `Unusable`."""
        try:
            with _quietly():
                own = getattr(self, f"_{request}", None)
                return (own or getattr(self.sampler, request))(**details)
        except Unusable:
            raise
        except NotImplementedError as error:
            if errors.own_frames(error)[-1:] == traceback.extract_tb(error.__traceback__)[-1:]:
                message = "Replace `raise NotImplementedError()` with your code, and run that cell."
                raise Unusable(message, Outcome.NOT_ATTEMPTED) from None
            raise errors.crash(error) from None
        except (Exception, SystemExit) as error:
            if errors.is_ours(error):
                raise CheckerFault(
                    f"The checker itself failed ({type(error).__name__}: {error}). "
                    "This says nothing about the answer. Run `missinglab doctor`."
                ) from error
            raise errors.crash(error) from None

    def _choose(self) -> str:
        if self.answer is None or self.answer is ... or self.answer == "":
            raise Unusable("Give a letter in quotes, and run that cell.", Outcome.NOT_ATTEMPTED)
        several = isinstance(self.answer, list | tuple | set)
        return " ".join(map(str, self.answer)) if several else str(self.answer)

    def _call(self, kind: str, inputs: dict, quantities: list[str], without: list[str]) -> Any:
        """Start on new data. The reply is the value, or the names in the model."""
        self.inputs, self.quantities, self.without = serialise.copy(inputs), quantities, without
        if self.answer is None:
            raise Unusable("There is no function of this name.", Outcome.NOT_ATTEMPTED)
        if not callable(self.answer):
            raise Unusable("Give `check` the function itself, with no brackets after its name.")
        parameters = [*inputs, "rng"] if kind in ("draws", "fit") else list(inputs)
        try:
            inspect.signature(self.answer).bind(*parameters)
        except TypeError:
            raise Unusable(f"Your function should take `({', '.join(parameters)})`.") from None

        if kind == "fit":
            self.sampler: Any = FitSampler(self._returned, quantities)
            return None
        if kind == "draws":
            self.sampler = FunctionSampler(self._returned, quantities)
            self.sampler.once(np.random.default_rng(0))
            return None
        return normalise(self._returned()) if kind == "value" else self._take_model()

    def _take_model(self) -> dict[str, Any]:
        from missinglab.checking.models.witness import ModelWitness

        try:
            model = self._returned()
        except Exception as error:
            if isinstance(error, Unusable) or not (fault := errors.in_a_model(error)):
                raise
            return {"fault": fault}
        # It answers every further request itself.
        self.sampler = ModelWitness(model, self.quantities)
        return self.sampler.outline()

    def _returned(self, *rng: np.random.Generator) -> Any:
        arguments = deepcopy(self.inputs).values()
        with _refusing(self.without):
            returned = self.answer(*arguments, *rng)
        if returned is None:
            raise Unusable("Your function returned nothing. Is `return` missing?")
        return returned

    def _sample(self, draws: int, accept: float, seed: int) -> dict[str, Any]:
        self.progress(0)
        return self.sampler.run(draws, accept, seed, self.progress)


@contextmanager
def _quietly() -> Iterator[None]:
    """nbgrader takes anything on stderr for a failure, and a warning is not one."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):  # noqa: SIM117
            with redirect_stderr(io.StringIO()):
                yield
    finally:
        logging.disable(before)


@contextmanager
def _refusing(names: Sequence[str]) -> Iterator[None]:
    """Watch the calls themselves, so that an alias or a wrapper makes no difference."""
    called = []

    def watch(frame: FrameType, event: str, argument: Any) -> None:
        name = frame.f_code.co_name
        if name in names and frame.f_globals.get("__name__", "").startswith("missinglab."):
            called.append(name)

    before = sys.getprofile()
    if names:
        sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(before)
    if called:
        raise Unusable(f"This one is for you to write, without calling `missinglab.{called[0]}`.")
