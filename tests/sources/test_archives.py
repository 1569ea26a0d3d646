import io
import os
import shutil
import stat
import struct
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import pytest

from referee.build.prepare import prepare
from referee.errors import BadInput
from referee.sources.archives import extract_build, extract_zip
from referee.sources.copies import SizeLimits
from referee.sources.shipping import pack, unpack
from referee.sources.spec import resolve_bots
from tests.sources.making import names_in, output_of, says, write, write_zip

BOT = {"bot.py": "print(open('données/poids.txt').read())", "données/poids.txt": "0.5"}


def finder_zip():
    """A wrapping folder, resource forks, and decomposed UTF-8 names that are not flagged as such."""
    decomposed = unicodedata.normalize("NFD", "données").encode()
    stand_in = "d" * len(decomposed)
    files = {f"my bot/{name.replace('données', stand_in)}": content for name, content in BOT.items()}
    path = write_zip(
        "bot.zip", {"my bot/": "", **files, "my bot/.DS_Store": "", "__MACOSX/my bot/._bot.py": ""}
    )
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), decomposed))
    return path


def explorer_zip():
    files = {"bot\\bot\\" + name.replace("/", "\\"): content for name, content in BOT.items()}
    return write_zip("BOT.ZIP", {"bot\\": "", **files, "bot\\desktop.ini": ""})


@pytest.mark.parametrize("make", [finder_zip, explorer_zip])
def test_a_zip_is_the_same_bot_as_its_folder(make):
    zipped, folder = resolve_bots([str(make()), str(write("folder", BOT))], Path("run"))
    assert zipped.sha256 == folder.sha256
    assert says(zipped.spec) == "0.5"


@pytest.mark.parametrize("name", ["../decoy", "a/../../decoy", "..\\decoy", "{here}/decoy", "C:\\decoy"])
def test_no_path_leads_out_of_the_folder(name):
    write_zip("bad.zip", {name.format(here=Path.cwd()): "written"})
    with pytest.raises(BadInput, match="points outside"):
        extract_zip(Path("bad.zip"), Path("out"))
    assert names_in(".") == ["bad.zip"]


def test_no_link_leads_out_of_the_folder():
    link = zipfile.ZipInfo("door")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    write_zip("bad.zip", {link: "..", "door/decoy": "written"})
    with pytest.raises(BadInput, match="door is a link"):
        extract_zip(Path("bad.zip"), Path("out"))
    assert names_in(".") == ["bad.zip"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"zeros": bytes(3 << 20)}, "more than 1 MiB unpacked"),
        ({f"{n}": bytes(300_000) for n in range(5)}, "more than 1 MiB unpacked"),
        ({f"{n}": "" for n in range(11)}, "more than 10 files"),
        ({f"{n}/": "" for n in range(11)}, "more than 10 files"),
        ({"a/" * 50 + "b": ""}, "too long"),
        ({"a" * 300: ""}, "too long"),
        ({"a": "", "a/b": ""}, "twice"),
        ({"a/b": "", "a\\b": ""}, "twice"),
    ],
)
def test_limits_and_clashes(files, words):
    with pytest.raises(BadInput, match=words):
        extract_zip(write_zip("bad.zip", files), Path("out"), SizeLimits(1 << 20, 10))
    assert sum(Path("out", name).stat().st_size for name in names_in("out")) <= 1 << 20


def test_a_zip_that_understates_its_size():
    data = write_zip("bad.zip", {"zeros": bytes(3 << 20)}).read_bytes()
    lying = data.replace(struct.pack("<I", 3 << 20), struct.pack("<I", 10))
    with pytest.raises(BadInput, match="damaged"):
        extract_zip(io.BytesIO(lying), Path("out"), SizeLimits(1 << 20))
    assert Path("out/zeros").stat().st_size <= 10


def test_damage_anywhere_in_a_zip_is_bad_input_or_harmless():
    data = write_zip("good.zip", {"bot.py": "print(1)" * 9}).read_bytes()
    refused = 0
    for at in range(len(data)):
        Path("bad.zip").write_bytes(data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :])
        try:
            extract_zip(Path("bad.zip"), Path(f"out{at}"))
        except BadInput:
            refused += 1
        else:
            assert Path(f"out{at}/bot.py").read_text() == "print(1)" * 9
    assert refused > len(data) / 3


def test_a_builds_tar_cannot_write_through_its_links():
    Path("out").mkdir()
    with tarfile.open("forged.tar", "w") as archive:
        for name, destination in (("door", ".."), ("door/decoy", "anything")):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, destination
            archive.addfile(link)
    with open("forged.tar", "rb") as forged:
        extract_build(forged, Path("out").resolve(), SizeLimits())
    assert sorted(os.listdir()) == ["forged.tar", "out"]
    assert os.readlink("out/door") == ".."


@pytest.mark.parametrize("spec", ["home/bot", "home/alone.py"])
def test_a_packed_bot_runs_where_no_files_are_shared(spec):
    write("home/bot", BOT)
    write("home", {"alone.py": "print(0.5)"})
    Path("home/bot/empty").mkdir()
    [entrant] = resolve_bots([spec], Path("home/run"), portable=True)
    data = pack(entrant, Path("home/run"))
    os.utime(spec, (0, 0))
    assert pack(resolve_bots([spec], Path("home/again"))[0], Path("home/again")) == data
    shutil.rmtree("home")
    arrived = unpack(data, entrant, Path("away"))
    assert output_of(prepare(arrived, Path("away"), python=None, sandbox=False)) == "0.5"


@pytest.mark.parametrize("spec", ["bot", "bot/bot.py", "sample:random"])
def test_unpack_refuses_another_bots_files(spec):
    write("bot", BOT)
    entrant, other = resolve_bots([spec, "sample:heuristic"], Path("run"))
    assert unpack(pack(entrant, Path("run")), entrant, Path("away")).sha256 == entrant.sha256
    with pytest.raises(BadInput, match="does not have its hash"):
        unpack(pack(other, Path("run")), entrant, Path("away"))
