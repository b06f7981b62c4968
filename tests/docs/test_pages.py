"""Each page's examples run, in order, on small files with the names that the page uses."""

import gzip
import re
import shlex
from pathlib import Path

import pytest
import requests
import soundfile

from tests.support import commands
from tests.support.commands import ROOT
from tests.support.models import SOURCES, TARGETS, language_model, text_encoder, translator
from tests.support.needs import missing
from tests.support.runs import write_pairs
from zoo.catalog import conversions
from zoo.errors import DownloadError
from zoo.settings.architecture import Architecture
from zoo.settings.card import Card
from zoo.settings.recipe import Recipe

pytestmark = pytest.mark.any_backend
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ON_THE_DEFAULT_BACKEND = ("README.md", "scale.md")
# The Makefile runs the first two; the last needs WMT's files and the paper's trained model.
NOT_RUN = ("pip ", "make ", "export ", "python eval.py --preset=transformer_big_ende")
# These are slow, and have tests of their own.
TESTED_ELSEWHERE = re.compile("zoo export .*--format=(saved_model|onnx)")
SMALLER = ["--steps=1", "--set=num_layers=1", "--set=extra_length=1", "--beam_size=1"]
TREES = "".join(f"( (S (NP (NNS {noun})) (VP (VBD grew))) )\n" for noun in ("mice", "cells"))


def examples(page):
    return re.findall(r"```(\w*)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def write_files(folder):
    for name in ("corpus", "train", "dev", "test", "news"):
        write_pairs(folder / f"{name}.tsv", slice(3))
        (folder / f"{name}.en").write_text("\n".join(SOURCES[:3]), "utf-8")
        (folder / f"{name}.de").write_text("\n".join(TARGETS[:3]), "utf-8")
    for name in ("test", "second", "a", "b"):
        (folder / f"{name}.zh").write_text("一\n八\n十五", "utf-8")
    write_pairs(folder / "mine.tsv", slice(3))
    write_pairs(folder / "mine.dev.tsv", slice(3, 5))
    for name in ("in.txt", "a.txt", "sentences.txt", "raw.txt"):
        (folder / name).write_text("mice grew\ncells grew\n")
    (folder / "terms.tsv").write_text("ticket\tStörungsmeldung\n", "utf-8")
    (folder / "app.po").write_text('msgid "Open a ticket."\nmsgstr ""\n')
    (folder / "b.txt.gz").write_bytes(gzip.compress(b"Run!\n"))
    for section in ("02-21", "22", "23"):
        (folder / "wsj" / section).mkdir(parents=True)
        (folder / "wsj" / section / "trees.mrg").write_text(TREES)
    (folder / "text.txt").write_text("\n".join(SOURCES[:9]), "utf-8")
    (folder / "prompts.txt").write_text("one\ntwo\n")
    (folder / "examples").symlink_to(ROOT / "examples")


def shortened(command, flags):
    """The flags, and after them those that make the command take seconds."""
    flags = [flag.replace("t5_small_ende", "transformer_tiny_ende") for flag in flags]
    if "--finetune" in flags:
        return [*flags, "--steps=1"]
    if command == "ablate" and not any(flag.startswith("--train") for flag in flags):
        flags += ["--train=train.tsv", "--dev=dev.tsv"]
    if command == "ablate":
        return [*flags, *SMALLER, "--rows=base", "--seeds=1"]
    if command == "train":
        needs_wmt = any(re.match("--preset=transformer_(base|big)", flag) for flag in flags)
        return [*flags, "--dry_run"] if needs_wmt and "--train" not in " ".join(flags) else [*flags, *SMALLER]
    # An untrained parser is sure of nothing.
    return [re.sub("--min_score=.*", "--min_score=-1000", flag) for flag in flags]


def run_command(line):
    # The tests of workers start torchrun itself.
    words = shlex.split(re.sub(r"^torchrun \S+", "python", line), comments=True)
    files = {}
    while len(words) > 2 and words[-2] in "<>":
        *words, sign, files[sign] = words
    command = words[1].removesuffix(".py")
    stdin = Path(files["<"]).read_bytes() if "<" in files else b""
    result = commands.zoo(command, *shortened(command, words[2:]), stdin=stdin)
    assert result.code == 0, (line, result.err)
    if ">" in files:
        Path(files[">"]).write_text(result.out, "utf-8")


def call_server(line, curl):
    _, address, *fields = shlex.split(curl, comments=True)
    with commands.serving(*line.split()[2:], cwd=Path.cwd()) as server:
        url = server.url + address.removeprefix("localhost:5000")
        assert requests.post(url, dict(field.split("=") for field in fields[1::2])).json()["translatedText"]


def small_models(monkeypatch):
    language_model().save_to_preset("small_lm")
    text_encoder().save_to_preset("small_encoder")
    folders = dict.fromkeys(("gpt2", "smollm2_135m"), "small_lm")
    folders |= dict.fromkeys(("bert_base", "minilm_multi"), "small_encoder")
    for name in folders.values():
        Card(trained=True).write(Path(name))
    from_definition = conversions.from_definition
    monkeypatch.setattr(
        conversions,
        "from_definition",
        lambda one: Path(folders[one.name]) if one.name in folders else from_definition(one),
    )


def small_speech(monkeypatch, clip):
    soundfile.write("talk.mp3", *soundfile.read(clip))
    Path("clips.tsv").write_text("audio\tfr\ntalk.mp3\tBonjour.\n")
    monkeypatch.setattr(conversions, "from_definition", lambda _: conversions.from_hub("hf://openai/whisper-tiny"))


def case(page):
    return pytest.param(page, id=page.name, marks=[] if page.name in ON_THE_DEFAULT_BACKEND else [pytest.mark.on_torch])


def has_examples_to_run(page):
    """The tutorial has a test of its own."""
    lines = [line for _, text in examples(page) for line in text.splitlines()]
    return page.name != "tutorial.md" and not all(line.startswith(NOT_RUN) for line in lines)


@pytest.mark.parametrize("page", [case(page) for page in PAGES if has_examples_to_run(page)])
def test_examples(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path)
    if page.name == "mixing.md":  # it leaves the test sentences out
        write_pairs(tmp_path / "test.tsv", slice(3, 5))
    if page.name in ("translating.md", "scoring.md"):  # they use what other pages made
        for name in ("runs/base/preset", "tuned"):
            translator().save_to_preset(name)
    if page.name == "speech.md":
        small_speech(monkeypatch, request.getfixturevalue("data") / "speech/clips/book-0880.flac")
    if re.search("gpt2|smollm2_135m|minilm_multi", page.read_text("utf-8")):  # these have tests of their own
        small_models(monkeypatch)

    names = {}
    for language, text in examples(page):
        if language == "python":
            try:
                exec(text, names)
            except DownloadError as error:
                missing(str(error))
        elif language == "toml":
            Path("mix.toml").write_text(text, "utf-8")
        elif language == "console":
            line, command, expected = re.fullmatch(r'\$ echo "(.*)" \| zoo (.*)\n(.*\n)', text).groups()
            assert commands.zoo(*command.split(), stdin=line.encode()).out == expected
        else:
            assert language == "sh", f"no test runs a block of {language!r}"
            lines = iter(text.replace("\\\n", "").splitlines())
            for line in lines:
                if line.startswith("zoo serve"):
                    call_server(line, curl=next(lines))
                elif line and not line.startswith(NOT_RUN) and not TESTED_ELSEWHERE.match(line):
                    run_command(line)


def test_links_lead_to_files_and_headings():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall("^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings], (
                    page,
                    anchor,
                )


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name})" not in readme] == []


def test_the_code_is_where_the_walk_through_the_paper_says():
    text = (ROOT / "docs/paper.md").read_text("utf-8")
    places = re.findall(r"((?:`\w+`(?:, | and )?)+) in\s\[`.*?`\]\((.*?)\)", text)
    assert len(places) > 25
    for names, path in places:
        code = (ROOT / "docs" / path).read_text("utf-8")
        assert [name for name in re.findall(r"`(\w+)`", names) if not re.search(rf"(def|class) {name}\b", code)] == []


def test_every_setting_is_described():
    for settings, page in ((Architecture, "models.md"), (Recipe, "training.md")):
        text = (ROOT / "docs" / page).read_text("utf-8")
        assert [name for name in settings.names() if f"`{name}`" not in text] == []
