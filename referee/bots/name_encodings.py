"""Guessing the encoding of file names that are not UTF-8, as older archivers write them."""

import re
from collections.abc import Sequence

_LATIN = "A-Za-zÀ-ÖØ-öø-ÿ"
# Each with a pattern for a run of non-ASCII letters, and its neighbours, that people would write.
_WESTERN = rf"[A-Za-z][{_LATIN}]{{1,3}}[^\x80-\U0010ffff]|[\x00-\x7f][{_LATIN}]{{1,2}}[A-Za-z]"
_CYRILLIC = r"[^A-Za-z](?:[А-ЯЁ]?[а-яё]+|[А-ЯЁ]+)[^A-Za-z]"
_ENCODINGS = {
    "cp437": _WESTERN,
    "cp1252": _WESTERN,
    "cp850": _WESTERN,
    "cp866": _CYRILLIC,
    "cp932": r".[\u3000-\u30ff\u4e00-\u9fff\uff01-\uff5e]+.",
    "euc_kr": r".[\uac00-\ud7a3]+.",
    "cp1251": _CYRILLIC,
    "gb2312": r".[\u3000-\u303f\u4e00-\u9fff\uff01-\uff5e]+.",
    "big5": r".[\u3000-\u303f\u4e00-\u9fff\uff01-\uff5e]+.",
    "gbk": r".[\u4e00-\u9fff]+.",
    "cp949": r".[\uac00-\ud7a3]+.",
    "cp852": r".\w+.",
    "cp1250": r".\w+.",
}
_MAX_NAMES = 100


def guess_encoding(names: Sequence[bytes], sources: str) -> str:
    """The encoding whose names the bot's `sources` mention, or else the first with likely names."""

    def merit(encoding: str) -> tuple[int, float, int]:
        try:
            decoded = [name.decode(encoding) for name in names][:_MAX_NAMES]
        except UnicodeDecodeError:
            return -1, 0, 0
        # A word with one odd letter could stand in the sources by chance.
        words = {
            word for name in decoded for word in re.findall(r"[^/\\]{2,}", name[:300]) if not word.isascii()
        }
        runs = re.findall(r"(?=([\x00-\x7f][^\x00-\x7f]+[\x00-\x7f]))", f"/{'/'.join(decoded)}/"[:5000])
        likely = sum(bool(re.fullmatch(_ENCODINGS[encoding], run)) for run in runs) / max(1, len(runs))
        mentioned = sum(word in sources for word in sorted(words)[:_MAX_NAMES])
        # The second byte of a Japanese or Chinese letter may be that of a backslash.
        return mentioned, likely, -sum(name.count("\\") for name in decoded)

    return max(_ENCODINGS, key=merit)
