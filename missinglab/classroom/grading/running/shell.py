"""An IPython shell that runs a student's cells and collects a bounded amount of their output."""

import base64
import builtins
import codeop
import io
import re
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from traceback import format_exception_only
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from missinglab.classroom.grading.statements import statements_of

Output = dict[str, Any]


class Outputs(io.TextIOBase):
    """One cell's outputs. It stands in for stdout and stderr too."""

    encoding = "utf-8"

    def __init__(self, most_bytes: int):
        self.items: list[Output] = []
        self.bytes_left, self.printed = most_bytes, io.StringIO()

    def write(self, text: str) -> int:
        self.printed.write(text[: max(self.bytes_left, 0)])
        self.bytes_left -= len(text)
        return len(text)

    def add(self, output: Output | None = None) -> None:
        if text := self.printed.getvalue():
            self.items.append({"output_type": "stream", "text": text})
            self.printed = io.StringIO()
        if output:
            self.bytes_left -= len(str(output))
            self.items += [output] if self.bytes_left >= 0 else []

    def show(self, bundle: dict[str, Any]) -> None:
        data = {kind: bundle[kind] for kind in ("text/plain", "image/png") if kind in bundle}
        if isinstance(png := data.get("image/png"), bytes):
            data["image/png"] = base64.b64encode(png).decode()
        self.add({"output_type": "display_data", "data": data})


class _Publisher(DisplayPublisher):
    def publish(self, data: Any, *args: Any, update: bool = False, **kwargs: Any) -> None:
        if not update:
            Shell.instance().outputs.show(data)

    def clear_output(self, wait: bool = False) -> None:
        pass


class _LastValue(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        Shell.instance().outputs.show(format_dict)


def _above_line(source: str, number: int | None) -> str:
    """The whole statements above the one that holds a syntax error, such as a stray remark."""
    lines = source.lstrip("\n").splitlines()[: number or 0]
    starts = [place for place, line in enumerate(lines) if re.match(r"[^\s#)\]}]", line)]
    return "\n".join(lines[: max(starts, default=0)])


class Shell(InteractiveShell):
    outputs: Outputs
    errors: list[str]
    reasons: list[str]

    @classmethod
    def start(cls) -> "Shell":
        config = Config({"HistoryManager": {"enabled": False}})
        classes = {"display_pub_class": _Publisher, "displayhook_class": _LastValue}
        shell = cls.instance(config=config, colors="nocolor", xmode="Plain", **classes)
        # No more lines will come, so an open bracket is an error, and Python can say where.
        shell.compile.flags &= ~codeop.PyCF_ALLOW_INCOMPLETE_INPUT  # type: ignore[attr-defined]
        shell.enable_matplotlib("inline")
        return shell

    def run(self, source: str, most_bytes: int) -> dict[str, Any]:
        self.outputs, self.errors, self.reasons = Outputs(most_bytes), [], []
        stream: Any = self.outputs
        with redirect_stdout(stream), redirect_stderr(stream):
            error = self.run_cell(source, store_history=True).error_before_exec
            if isinstance(error, SyntaxError):
                self._define_new_names(_above_line(source, error.lineno))
        self.outputs.add()
        return {
            "outputs": self.outputs.items,
            "errors": self.errors,
            "reasons": self.reasons,
            "cut": self.outputs.bytes_left < 0,
        }

    def _define_new_names(self, source: str) -> None:
        """The student never ran this, so it must not replace anything that they did run."""
        taken = {*self.user_ns, *dir(builtins)}
        new = [s for s in statements_of(source) if s.names.bound and not s.names.bound & taken]
        self.run_cell("\n".join(each.source for each in new if not each.altered & taken))

    def _tee(self, channel: str) -> Any:
        """IPython would keep every `print` for good, in a history that nothing reads."""
        return nullcontext()

    async def run_code(self, *args: Any, **kwargs: Any) -> bool:
        """Go on after a statement fails: a Colab import must not cost the answer below it."""
        await super().run_code(*args, **kwargs)
        return False

    def _showtraceback(self, etype: type, evalue: BaseException, stb: list[str]) -> None:
        self.errors.append(etype.__name__)
        self.reasons.append("".join(format_exception_only(evalue))[-1000:])
        self.outputs.add({"output_type": "error", "traceback": ["\n".join(stb)[-3000:]]})

    def system(self, cmd: str) -> None:  # type: ignore[override]
        print("Shell commands, and installs, are not run at grading.")

    def enable_gui(self, gui: str | None = None) -> None:
        pass
