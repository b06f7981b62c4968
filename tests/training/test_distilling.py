import pytest

import zoo
from tests.support import commands
from zoo.errors import ConfigError, TrainingError
from zoo.training import distilling

pytestmark = pytest.mark.any_backend


def test_a_stopped_job_goes_on_with_no_line_lost_or_doubled(tmp_path, monkeypatch):
    monkeypatch.setattr(distilling, "_CHUNK", 3)
    lines, asked = [f"line {number}" for number in range(10)], []
    (text := tmp_path / "text").write_text("\r\n".join(lines), "utf-16")
    output = tmp_path / "pairs.tsv"

    def run(stop_at=None, **settings):
        def translate(chunk):
            if stop_at in chunk:
                raise KeyboardInterrupt
            asked.extend(chunk)
            return [line.upper() for line in chunk]

        distilling.distill(translate, text, output, reverse=False, encoding=None, settings={"beam_size": 4} | settings)

    with pytest.raises(KeyboardInterrupt):
        run(stop_at="line 7")
    assert not output.exists()
    unfinished = tmp_path / "pairs.tsv.unfinished"
    unfinished.write_bytes(unfinished.read_bytes()[:-4])  # as a kill in the midst of writing leaves it
    with pytest.raises(TrainingError, match="begun otherwise, in beam_size"):
        run(beam_size=1)
    run()
    run()
    assert output.read_text().splitlines() == [f"{line}\t{line.upper()}" for line in lines]
    assert asked == lines[:6] + lines[5:]


def test_a_corpus_is_replaced_only_on_request(tmp_path):
    (text := tmp_path / "text").write_text('"Yes, Tom."\n')
    output = tmp_path / "pairs.tsv"

    def run(overwrite=False, reverse=False):
        def translate(lines):
            return [line.upper() for line in lines]

        distilling.distill(translate, text, output, reverse=reverse, encoding=None, settings={}, overwrite=overwrite)
        return zoo.data.read_corpus(output)

    for message in ("exists already", "was edited after it was made"):
        output.write_text("Mine.\tMeins.\n")
        with pytest.raises(ConfigError, match=f"{message}.*--overwrite"):
            run()
        assert output.read_text() == "Mine.\tMeins.\n"
        assert run(overwrite=True) == run() == (['"Yes, Tom."'], ['"YES, TOM."'])
    with pytest.raises(ConfigError, match="other settings: reverse"):
        run(reverse=True)

    output.unlink()
    (notes := tmp_path / "pairs.tsv.json").write_text('{"mine": 1}')
    with pytest.raises(ConfigError, match=r"pairs\.tsv\.json exists already"):
        run()
    assert notes.read_text() == '{"mine": 1}'


def test_the_command_writes_a_corpus_either_way_round(tmp_path, tiny):
    lines = ["I am tired.", "", "Where is\tthe station?"]
    (tmp_path / "text.en").write_text("\n".join(lines))
    flags = ["distill", "--teacher=transformer_tiny_ende", f"--input={tmp_path / 'text.en'}"]
    assert commands.zoo(*flags, f"--output={tmp_path / 'pairs.tsv'}", "--reverse").code == 0
    sources = ["I am tired.", "Where is the station?"]
    assert zoo.data.read_corpus(tmp_path / "pairs.tsv") == (tiny.translate(sources), sources)
    assert "one .tsv file" in commands.zoo(*flags, f"--output={tmp_path / 'pairs.csv'}").err
