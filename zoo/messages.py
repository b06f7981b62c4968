"""Progress and notices. They go to standard error, so that standard output holds results alone."""

from rich.console import Console

# Names and paths from users are shown as they are, never read as markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str, *, style: str | None = None) -> None:
    console.print(message, style=style)
