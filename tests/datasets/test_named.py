"""Named datasets, from a local server with archives of the real layout."""

import dataclasses
import gzip
import hashlib
import http.server
import io
import random
import tarfile
import threading
import zipfile
from types import SimpleNamespace

import pytest
import sacrebleu

from zoo.data import read_corpus
from zoo.datasets import named, numbers
from zoo.datasets.downloads import Download
from zoo.errors import DownloadError

pytestmark = pytest.mark.any_backend


@pytest.fixture
def server(empty_home, monkeypatch):
    state = SimpleNamespace(files={}, requests=[], starts=[], cut_short=0, cut_at=10, patch=monkeypatch)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            body = state.files.get(self.path[1:])
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            state.starts.append(start)
            self.send_response(404 if body is None else 206 if start else 200)
            self.send_header("Content-Length", str(len(body or b"") - start))
            self.end_headers()
            self.wfile.write((body or b"")[start:][: state.cut_at if len(state.requests) <= state.cut_short else None])

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{httpd.server_port}"
        monkeypatch.setenv("ZOO_DATA_MIRROR", state.url)
        monkeypatch.setattr("zoo.datasets.transfer.time.sleep", lambda _: None)
        yield state
        httpd.shutdown()


def tar(members, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname, content = tarfile.SYMTYPE, content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def serve_wmt(server):
    def sides(stem, languages=("de", "fr")):
        return {f"{stem}.{xx}-en.{side}": f"{stem} {xx} {side}\n".encode() for xx in languages for side in ("en", xx)}

    giga = {f"giga-fren.release2.fixed.{side}.gz": gzip.compress(f"giga fr {side}\n".encode()) for side in ("en", "fr")}
    server.files |= {
        "training-parallel-europarl-v7.tgz": tar(sides("training/europarl-v7") | {"../../../escaped": b"x"}),
        "training-parallel-commoncrawl.tgz": tar(sides("commoncrawl")),
        "training-parallel-nc-v9.tgz": tar(sides("training/news-commentary-v9")),
        "training-parallel-un.tgz": tar(sides("un/undoc.2000", ["fr"])),
        "training-giga-fren.tar": tar(giga, "w"),
    }
    pin_checksums(server)


def pin_checksums(server):
    for name in ("_EUROPARL", "_COMMON_CRAWL", "_NEWS"):
        download = getattr(named, name)
        checksum = hashlib.sha256(server.files[download.path.name]).hexdigest()
        server.patch.setattr(named, name, dataclasses.replace(download, sha256=checksum))


def test_wmt_states_its_size_retries_and_downloads_once(server, tmp_path, capsys):
    serve_wmt(server)
    server.cut_short = 2
    for language, count in (("de", 3), ("fr", 5), ("de", 3)):
        corpora = [read_corpus(files) for files in named.fetch(f"wmt14_en{language}", "train")]
        assert len({corpus.sources[0] for corpus in corpora}) == count
        assert all(corpus.targets == [corpus.sources[0].removesuffix("en") + language] for corpus in corpora)
    assert len(server.requests) == 5 + 2
    assert capsys.readouterr().err.startswith("Downloading about 1,660 MB for wmt14_ende")
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize(
    ("split", "name", "lines"), [("dev", "wmt13", "newstest2013"), ("test", "wmt14/full", "newstest2014")]
)
def test_wmt_dev_and_test_come_through_sacrebleu(server, monkeypatch, tmp_path, split, name, lines):
    dataset = sacrebleu.DATASETS[name]
    members = dataset.langpairs["en-de"]
    assert all(lines in member for member in members)
    page = '<doc docid="a" genre="news" origlang="en">\n<seg id="1">{}</seg>\n</doc>\n'
    server.files["test.tgz"] = tar(
        {m: page.format(t).encode() for m, t in zip(members, ("Hi.", "Hallo."), strict=True)}
    )
    for key, value in {
        "data": [f"{server.url}/test.tgz"],
        "md5": [hashlib.md5(server.files["test.tgz"]).hexdigest()],
        "_outdir": str(tmp_path / "sacrebleu"),
        "_rawdir": str(tmp_path / "sacrebleu/raw"),
    }.items():
        monkeypatch.setattr(dataset, key, value)
    assert read_corpus(*named.fetch("wmt14_ende", split)) == (["Hi."], ["Hallo."])


def test_a_broken_download_goes_on_where_it_stopped(server):
    server.files["big"] = content = random.Random(0).randbytes(400_000)
    download = Download(f"{server.url}/big", 0.4, hashlib.sha256(content).hexdigest())
    download.path.parent.mkdir(parents=True)
    download.path.with_name("big.partial").write_bytes(content[:1000])  # from an earlier process
    server.cut_short, server.cut_at = 5, 1 << 16
    assert download.fetch().read_bytes() == content
    assert server.starts == [1000 + (step << 16) for step in range(6)]


def test_multi30k(server):
    server.files |= {f"val.{side}.gz": gzip.compress(f"{side}\n".encode()) for side in ("en", "de")}
    assert read_corpus(*named.fetch("multi30k_ende", "dev")) == (["en"], ["de"])


@pytest.mark.parametrize(("name", "code"), [("tatoeba_ende", "deu"), ("tatoeba_enfr", "fra")])
def test_tatoeba_is_split_by_english_sentence(server, name, code):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("_about.txt", "about")
        archive.writestr(f"{code}.txt", "".join(f"s{i // 2}\tt{i}\tCC-BY 2.0 (France)\n" for i in range(4000)))
    server.files[f"{code}-eng.zip"] = buffer.getvalue()
    sources = [read_corpus(*named.fetch(name, split)).sources for split in ("train", "dev", "test")]
    assert sum(map(len, sources)) == 4000
    assert sum(len(set(split)) for split in sources) == 2000


def test_failures_are_named_and_a_damaged_archive_is_fetched_again(server):
    with pytest.raises(DownloadError, match=r"europarl-v7\.tgz could not be downloaded in 4 tries"):
        named.fetch("wmt14_ende", "train")
    serve_wmt(server)
    name = "training-parallel-europarl-v7.tgz"
    whole = server.files[name]
    server.files[name] = whole[:-8] + b"checksum"
    with pytest.raises(DownloadError, match="is not the published file"):
        named.fetch("wmt14_ende", "train")
    pin_checksums(server)  # so that the archive's own checksum has to show it
    with pytest.raises(DownloadError, match="was damaged"):
        named.fetch("wmt14_ende", "train")
    server.files[name], server.files["training-parallel-commoncrawl.tgz"] = (
        whole,
        tar({"commoncrawl.de-en.en": "../other"}),
    )
    pin_checksums(server)
    with pytest.raises(DownloadError, match=r"does not hold commoncrawl\.de-en\.en"):  # a link is not followed
        named.fetch("wmt14_ende", "train")


@pytest.mark.parametrize(
    ("number", "english", "german"),
    [
        (0, "zero", "null"),
        (101, "one hundred one", "einhunderteins"),
        (342, "three hundred forty-two", "dreihundertzweiundvierzig"),
        (21_017, "twenty-one thousand seventeen", "einundzwanzigtausendsiebzehn"),
        (601_030, "six hundred one thousand thirty", "sechshunderteintausenddreißig"),
    ],
)
def test_number_words(number, english, german):
    assert (numbers.english(number), numbers.german(number)) == (english, german)


def test_no_number_is_in_two_splits():
    splits = [read_corpus(*named.fetch("numbers_ende", split)).sources for split in ("train", "dev", "test")]
    assert len(set().union(*splits)) == sum(map(len, splits)) == 40_700
