"""A user's prompt template: a text file in Jinja's syntax."""

from pathlib import Path

from tabqa_bench.contracts.errors import UsageError, describe, unknown_name

PARTS = ("table", "passages", "instruction", "question", "request")
MOST_BYTES = 1_000_000


class PromptTemplate:
    """Whatever is wrong with it shows as it is read, before any call is paid for."""

    def __init__(self, path: Path, *, needs_request: bool) -> None:
        from jinja2 import StrictUndefined, TemplateSyntaxError, meta
        from jinja2.sandbox import SandboxedEnvironment

        self.path, self.source = path, _text_of(path)
        environment = SandboxedEnvironment(undefined=StrictUndefined)
        try:
            self._template = environment.from_string(self.source)
        except TemplateSyntaxError as error:
            raise UsageError(
                f"{path}, line {error.lineno}: {error.message}. To keep braces as text, "
                "put them between {% raw %} and {% endraw %}."
            ) from error
        used = meta.find_undeclared_variables(environment.parse(self.source))
        for name in sorted(used.difference(PARTS)):
            raise unknown_name(f"part in {path}:", name, PARTS)
        if "question" not in used:
            raise UsageError(f"{path} has no {{{{ question }}}}. Write each part in double braces.")
        if needs_request and "request" not in used:
            raise UsageError(f"{path} has no {{{{ request }}}}, where the strategy puts its words.")

    def render(self, **parts: str) -> str:
        try:
            return self._template.render(parts)
        except Exception as error:  # a template is a small program
            raise UsageError(f"{self.path}: {describe(error)}") from error


def _text_of(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UsageError(f"{path} is too long for a prompt: over {MOST_BYTES:,} bytes.")
        return path.read_text("utf-8-sig").rstrip("\n")
    except OSError as error:
        raise UsageError(f"prompt must name a template file. {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
