import gzip
import io
import os
import shutil
import stat
import struct
import tarfile
import tempfile
import tracemalloc
import unicodedata
import zipfile
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from referee.bots import archives
from referee.bots.archives import extract_build
from referee.bots.build.prepare import prepare
from referee.bots.size_limits import SizeLimits
from referee.bots.spec import resolve_bots
from referee.bots.stored import pack, unpack
from referee.errors import BadInput
from tests.sources.making import names_in, output_of, says, write, write_tar, write_zip

BOT = {"bot.py": "print(open('données/poids.txt').read())", "données/poids.txt": "0.5"}


def extract(source, folder, limits=None):
    with source.open("rb") if isinstance(source, Path) else source as file:
        archives.extract(file, folder, limits or SizeLimits())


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


def tar_as(name, compression):
    files = {f"./mine/{name}": content for name, content in BOT.items()}
    return lambda: write_tar(name, {**files, "./mine/._bot.py": ""}, compression)


def tar_in_a_zip_with_a_report():
    return write_zip("outer.zip", {"report.pdf": "", "code/a.tgz": tar_as("a.tgz", "gz")().read_bytes()})


@pytest.mark.parametrize(
    "make",
    [
        finder_zip,
        explorer_zip,
        tar_as("a.tar", ""),
        tar_as("a.tar (1).gz", "gz"),
        tar_as("a.tar.xz", "xz"),
        tar_as("a.tar.bz2", "bz2"),
        tar_as("misnamed.zip", "gz"),
        tar_in_a_zip_with_a_report,
    ],
)
def test_an_archive_is_the_same_bot_as_its_folder(make):
    zipped, folder = resolve_bots([str(make()), str(write("folder", BOT))], Path("run"))
    assert zipped.sha256 == folder.sha256
    assert says(zipped.spec) == "0.5"


def test_an_archive_beside_a_bot_is_its_data():
    data = write_zip("data.zip", {"bot.py": "2"}).read_bytes()
    [bot] = resolve_bots([str(write_zip("a.zip", {"bot.py": "1", "data.zip": data}))], Path("run"))
    assert names_in("run" / Path(bot.path)) == ["bot.py", "data.zip"]


def test_nesting_and_an_inner_archives_size_are_limited():
    inner = write_zip("a.zip", {"bot.py": bytes(2 << 20)})
    write_zip("a.zip", {"a.zip": inner.read_bytes()})
    with pytest.raises(BadInput, match=r"1 MiB unpacked.*Largest: bot.py \(2.0 MiB\)"):
        resolve_bots(["a.zip"], Path("run"), limits=SizeLimits(1 << 20))
    for _ in range(2):
        write_zip("a.zip", {"a.zip": inner.read_bytes()})
    with pytest.raises(BadInput, match="nested more than 3 deep"):
        resolve_bots(["a.zip"], Path("run"))


def zip_with_raw_name(raw, source="", extra=b""):
    member = zipfile.ZipInfo(stand_in := "@" * len(raw))
    member.extra = extra
    path = write_zip("a.zip", {"bot.py": source, member: "1"})
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), raw))
    return path


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("データ/ソース.txt", "shift_jis"),
        ("Gewichte für die Eröffnung.txt", "cp1252"),
        ("données.txt", "cp1252"),
        ("größe.txt", "cp437"),
        ("Веса.txt", "cp866"),
        ("가중치.txt", "cp949"),
        ("权重数据.txt", "gbk"),
        ("許可.txt", "big5"),
        ("łódź.txt", "cp852"),
    ],
)
def test_names_in_older_encodings(name, encoding, caplog):
    extract(zip_with_raw_name(name.encode(encoding)), Path("out"))
    assert names_in("out") == sorted(["bot.py", name])
    assert name in caplog.text


@pytest.mark.parametrize(("was", "name"), [(b"__.txt", "βάρη.txt"), (b"renamed since", "__.txt")])
def test_a_zips_unicode_path_field(was, name):
    field = struct.pack("<BI", 1, zlib.crc32(was)) + "βάρη.txt".encode()
    extract(zip_with_raw_name(b"__.txt", extra=struct.pack("<HH", 0x7075, len(field)) + field), Path("out"))
    assert names_in("out") == sorted(["bot.py", name])


def header(name, kind=tarfile.REGTYPE, size=0, link=""):
    member = tarfile.TarInfo(name)
    member.type, member.size, member.linkname = kind, size, link
    return member.tobuf(tarfile.GNU_FORMAT)


END = bytes(1024)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (header("door", tarfile.SYMTYPE, link="..") + header("door/decoy") + END, "door is a link"),
        (header("a", tarfile.LNKTYPE, link="../decoy") + END, "a is a link"),
        (header("a", tarfile.FIFOTYPE) + END, "not a plain file"),
        (header("a") + header("a") + END, "twice"),
        (header("a") + b"?" * 512 + header("b") + END, "damaged"),
        (header("a"), "damaged"),
        # These claim more than they hold, so a refusal for size shows that nothing more was read.
        (header("a", size=1 << 40), "more than 1 MiB unpacked"),
        (header(".git/a", size=1 << 40), "more than 1 MiB unpacked"),
        (header("a", tarfile.XHDTYPE, size=1 << 40), "damaged"),
        (header("a", tarfile.GNUTYPE_LONGNAME, size=1 << 40), "damaged"),
        (header("a", size=600_064) + bytes(600_064) + header("b", tarfile.LNKTYPE, link="a") + END, "1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_hostile_tar(data, words):
    with pytest.raises(BadInput, match=words):
        extract(io.BytesIO(gzip.compress(data)), Path("out"), SizeLimits(1 << 20, 10))
    assert names_in(".") == []


def test_a_tars_hard_link_becomes_a_copy():
    data = header("a", size=1) + b"1".ljust(512, b"\0") + header("b", tarfile.LNKTYPE, link="a") + END
    extract(io.BytesIO(data), Path("out"))
    assert Path("out/b").read_text() == "1"


@pytest.mark.parametrize("compression", ["zip", "", "gz", "bz2", "xz"])
def test_any_edit_of_an_archive_is_unpacked_within_the_limits_or_refused(compression):
    files = {"bot.py": "print(1)", "bot.toml": "exclude = 'a'", "é/" + 120 * "n": "1"}
    path = write_zip("a", files) if compression == "zip" else write_tar("a", files, compression)
    good = path.read_bytes()
    places = st.integers(0, len(good.rstrip(b"\0")))

    @given(st.lists(st.tuples(places, st.integers(0, 4), st.binary(max_size=4)), max_size=3))
    def check(edits):
        data = bytearray(good)
        for at, cut, added in edits:
            data[at : at + cut] = added
        with tempfile.TemporaryDirectory(dir=".") as parent:
            tracemalloc.start()
            try:
                extract(io.BytesIO(data), Path(parent, "out"), SizeLimits(1000, 5))
            except BadInput as refusal:
                assert edits and str(refusal).isprintable()
            finally:
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
            assert peak < 20_000_000
            assert os.listdir(parent) == ["out"]
            assert sum(Path(parent, name).stat().st_size for name in names_in(parent)) <= 1000

    check()


@pytest.mark.parametrize("write_archive", [write_zip, write_tar])
@pytest.mark.parametrize("name", ["../decoy", "a/../../decoy", "..\\decoy", "{here}/decoy", "C:\\decoy"])
def test_no_path_leads_out_of_the_folder(name, write_archive):
    write_archive("bad.zip", {name.format(here=Path.cwd()): "written"})
    with pytest.raises(BadInput, match="points outside"):
        extract(Path("bad.zip"), Path("out"))
    assert names_in(".") == ["bad.zip"]


def test_a_link_to_a_file_of_the_bot_becomes_a_copy_that_counts_against_the_limit():
    link = header("a/README", tarfile.SYMTYPE, link="docs/index")
    file = header("a/docs/index", size=600_064) + b"x" * 600_064
    Path("a.tar").write_bytes(link + file + END)
    with open("a.tar", "rb") as tar:
        archives.extract(tar, Path("out"), SizeLimits())
    assert not Path("out/README").is_symlink() and Path("out/README").read_bytes() == b"x" * 600_064
    with open("a.tar", "rb") as tar, pytest.raises(BadInput, match="more than 1 MiB"):
        archives.extract(tar, Path("small"), SizeLimits(unpacked_bytes=1 << 20))


def test_nothing_is_written_through_a_link_in_a_download():
    data = header("door", tarfile.SYMTYPE, link="..") + header("door/a", tarfile.SYMTYPE, link="b") + END
    with pytest.raises(BadInput, match="door is in the archive twice"):
        archives.extract(io.BytesIO(data), Path("out"), SizeLimits(), many_bots=True)
    assert os.listdir() == ["out"]


def test_no_link_leads_out_of_the_folder():
    link = zipfile.ZipInfo("door")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    write_zip("bad.zip", {link: "..", "door/decoy": "written"})
    with pytest.raises(BadInput, match="door is a link"):
        extract(Path("bad.zip"), Path("out"))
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
        extract(write_zip("bad.zip", files), Path("out"), SizeLimits(1 << 20, 10))
    assert sum(Path("out", name).stat().st_size for name in names_in("out")) <= 1 << 20


def test_a_zip_that_understates_its_size():
    data = write_zip("bad.zip", {"zeros": bytes(3 << 20)}).read_bytes()
    lying = data.replace(struct.pack("<I", 3 << 20), struct.pack("<I", 10))
    with pytest.raises(BadInput, match="damaged"):
        extract(io.BytesIO(lying), Path("out"), SizeLimits(1 << 20))
    assert Path("out/zeros").stat().st_size <= 10


def test_damage_anywhere_in_a_zip_is_bad_input_or_harmless():
    data = write_zip("good.zip", {"bot.py": "print(1)" * 9}).read_bytes()
    refused = 0
    for at in range(len(data)):
        Path("bad.zip").write_bytes(data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :])
        try:
            extract(Path("bad.zip"), Path(f"out{at}"))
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
