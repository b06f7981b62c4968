"""Reading sound, cutting it at pauses, and writing subtitles. None of it needs a model."""

import numpy as np
import pysubs2
import pytest
import soundfile
import soxr
import transformers

from zoo.corpora.corpus import Corpus
from zoo.corpora.reading import Reading
from zoo.errors import CorpusError
from zoo.speech.log_mel import RATE, log_mel
from zoo.speech.pauses import sounding, windows_of
from zoo.speech.recording import Recording
from zoo.speech.subtitles import FORMATS, Cue

pytestmark = pytest.mark.any_backend


def tone(seconds, rate=RATE):
    return (0.3 * np.sin(2 * np.pi * 440 * np.arange(round(seconds * rate)) / rate)).astype("float32")


@pytest.mark.parametrize(("seconds", "bands"), [(0.01, 80), (3.3, 128), (30, 80)])
def test_the_spectrogram_is_transformers(seconds, bands):
    samples = tone(seconds) + np.random.default_rng(0).normal(0, 0.01, round(seconds * RATE)).astype("float32")
    (expected,) = transformers.WhisperFeatureExtractor(bands)(samples, sampling_rate=RATE).input_features
    np.testing.assert_allclose(log_mel(samples, bands), expected.T, atol=1e-4)


@pytest.mark.parametrize(("name", "rate"), [("a.wav", 8000), ("a.flac", 44_100), ("a.ogg", 22_050), ("a.mp3", 48_000)])
def test_a_file_read_in_blocks_is_the_file_read_whole(name, rate, tmp_path):
    with soundfile.SoundFile(tmp_path / name, "w", rate, 2) as file:
        for _ in range(13):
            file.write(np.stack([tone(1, rate), tone(1, rate) / 2], axis=1))
    expected = soxr.resample(soundfile.read(tmp_path / name)[0].mean(axis=1), rate, RATE)
    np.testing.assert_allclose(Recording(tmp_path / name).samples(), expected, atol=1e-4)


def test_samples_come_in_any_usual_form():
    mono = tone(0.1)
    stereo = np.stack([mono, mono], axis=1)
    for samples in (mono.tolist(), stereo, stereo.T, (stereo * 32768).astype("int16")):
        np.testing.assert_allclose(Recording((samples, RATE)).samples(), mono, atol=1e-4)


def test_what_is_not_sound_is_named(tmp_path):
    (tmp_path / "talk.m4a").write_bytes(b"\0\0\0 ftypM4A " + bytes(100))
    for audio, message in [
        (tmp_path / "talk.m4a", "is not WAV, FLAC, Ogg or MP3"),
        (tmp_path / "gone.wav", "does not exist"),
        (tone(1), r"path, or \(samples, rate\)"),
        ((tone(1), 16), "has the rate 16"),
        ((np.full(9, np.nan), RATE), "NaN"),
    ]:
        with pytest.raises(CorpusError, match=message):
            Recording(audio).samples()


@pytest.mark.parametrize("seed", range(5))
def test_every_word_lies_whole_in_one_window(seed):
    random, parts, words = np.random.default_rng(seed), [], []
    for _ in range(150):
        parts.append(np.zeros(round(RATE * random.choice([0.3, 0.5, 1, 3, 45], p=[0.6, 0.3, 0.07, 0.02, 0.01]))))
        parts.append(tone(random.uniform(0.2, 2)) * random.uniform(0.1, 1))
        end = sum(map(len, parts)) / RATE
        words.append((end - len(parts[-1]) / RATE, end))
    samples = np.concatenate([*parts, np.zeros(RATE)]).astype("float32")
    samples += random.normal(0, 0.001, len(samples)).astype("float32")
    windows = list(windows_of(Recording((samples, RATE)).blocks()))
    for start, end in words:
        assert sum(window.start <= start and end <= window.start + window.seconds for window in windows) == 1
    for window in windows:
        assert window.seconds <= 30
        np.testing.assert_array_equal(window.samples[:99], samples[round(window.start * RATE) :][:99])


def test_silence_hiss_and_hum_hold_no_speech():
    for samples in (np.zeros(0), np.zeros(40 * RATE), np.random.default_rng(0).normal(0, 0.05, 40 * RATE), tone(40)):
        assert not len(sounding(samples))
        assert not list(windows_of([samples]))


def test_speech_is_heard_under_louder_rumble_and_as_much_hiss(data):
    speech = Recording(data / "speech/clips/book-0870.flac").samples()
    rumble = 10 * speech.std() * np.sin(2 * np.pi * 50 * np.arange(len(speech)) / RATE)
    (window,) = windows_of([speech + rumble + np.random.default_rng(0).normal(0, speech.std(), len(speech))])
    assert window.seconds > len(speech) / RATE - 1


@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_a_player_reads_the_subtitles_and_sees_no_markup(kind):
    cues = [Cue(0.5, 2.0, "One\n\n<i>two</i> --> {\\an8}"), Cue(3599.9996, 3661.25, "word " * 14)]
    text = "".join(FORMATS[kind](cues))
    first, second = pysubs2.SSAFile.from_string(text, kind)
    assert [(line.start, line.end) for line in (first, second)] == [(500, 2000), (3_600_000, 3_661_250)]
    assert "<i>" not in text
    assert second.plaintext.split() == ["word"] * 14
    assert second.plaintext.count("\n") == 1


def test_a_tables_columns_are_chosen_by_language_or_by_name(tmp_path):
    (tmp_path / "a.wav").touch()
    (tmp_path / "two.csv").write_text("\ufeffMy clips;;\r\nfr;audio;English\r\nOui, merci;a.wav;Yes\r\n", "utf-8")
    (tmp_path / "bare.tsv").write_text("a.wav\tOui\nb.wav\tNon\n")

    def read(name, **options):
        return Corpus.read(tmp_path / name, Reading.of(audio=True, **options))

    assert read("two.csv", languages="fr,fr") == ([str(tmp_path / "a.wav")], ["Oui, merci"])
    assert read("two.csv", languages="fr,en").targets == read("two.csv", columns="audio,3").targets == ["Yes"]
    for options in ({}, {"languages": "de,de"}):
        with pytest.raises(CorpusError, match="has the columns fr, audio, English"):
            read("two.csv", **options)
    with pytest.raises(CorpusError, match=r"line 2: .*b\.wav does not exist"):
        read("bare.tsv")
