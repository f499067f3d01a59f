"""A text file's bytes as UTF-8 in which every line ends with a line feed."""

import codecs
import os
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from engine.errors import FourfoldError, Note, setting

_ENCODINGS = [
    *["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "utf-32-be", "utf-32-le"],
    *["cp874", "cp932", "cp949", "gb18030", "big5hkscs", *(f"cp{page}" for page in range(1250, 1258))],
]
_WORDS = re.compile(rb"[\x40-\xff]+")


class DecodedText:
    def __init__(self, file: BinaryIO, encoding: str | None, usual: str | None = None) -> None:
        """`usual` is the training file's encoding, which holds for any later file that is not Unicode."""
        self.usual = None if usual is None or usual.startswith("utf") else _codec_name(usual)
        self.file, self.size = file, file.seek(0, os.SEEK_END)
        self.chosen, self.damaged = encoding, False
        self.encoding = None if encoding is None else _codec_name(encoding)
        self.example = ""  # a word beyond ASCII

    def chunks(self, size: int) -> Iterator[tuple[bytes, float]]:
        """Pieces of about `size` bytes, each with the share of the file that is read by its end."""
        self.file.seek(0)
        decoder, returns, first = None, b"", True
        while data := self.file.read(size):
            # ASCII reads alike in every code page, so the encoding stays open until a byte depends on it.
            if decoder or not data.isascii() or (first and b"\x00" in data[:4096]):
                if self.encoding is None:
                    data += self.file.readline(2**16)
                    self.encoding = _detected(data, self.usual)
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)("replace")
                data = self._transcoded(data, decoder)
            data = returns + (data.removeprefix(codecs.BOM_UTF8) if first else data)
            whole = data.rstrip(b"\r")  # the line feed that belongs to these may start the next piece
            returns, first = data[len(whole) :], False
            yield _with_line_feeds(whole), self.file.tell() / self.size

    def _transcoded(self, data: bytes, decoder: codecs.IncrementalDecoder) -> bytes:
        wrong = FourfoldError(
            f"The file is not in the encoding '{self.chosen or self.encoding}'. "
            f"Choose another encoding {setting('encoding')}, or let it be detected."
        )
        try:
            text = decoder.decode(data, self.file.tell() >= self.size)
            data = text.encode()
        except UnicodeError:
            raise wrong from None
        if "\ufffd" in text:
            if self.chosen and not self.example and text.replace("\ufffd", "").isascii():
                raise wrong
            self.damaged = True
        if not self.example and (found := re.search(r"[A-Za-z]{0,15}[^\x00-\x7f\ufeff]\w{0,15}", text)):
            self.example = found[0]
        return data

    def outcome(self) -> tuple[str, list[Note]]:
        encoding = self.encoding or "utf-8"
        if self.damaged:
            message = "Some bytes are not valid {encoding!s} and show as '\ufffd'. If many do, "
        elif self.chosen or encoding.startswith("utf"):
            return encoding, []
        elif encoding == self.usual:
            message = "The file is read as {encoding!s}, as in training, which gives {example}. If that is garbled, "
        else:
            message = "The file is read as {encoding!s}, which gives {example}. If that is garbled, "
        message += "set the encoding {setting:encoding}."
        return encoding, [Note.of("encoding", message, encoding=encoding, example=self.example)]


def _detected(data: bytes, usual: str | None) -> str:
    import chardet

    if b"\x00" not in data[:4096]:
        # chardet expects prose, so it is shown a table's different words, without the figures.
        words = list(dict.fromkeys(_WORDS.findall(data)))
        data = b" ".join([*words[:30], *[word for word in words[30:] if not word.isascii()][:300]])
    found = chardet.detect(data[:4096], include_encodings=_ENCODINGS, compat_names=False)
    encoding = _codec_name(found["encoding"] or usual or "utf-8")
    return encoding if encoding.startswith("utf") else usual or encoding


def _codec_name(name: str) -> str:
    try:
        b"0000".decode(name, "ignore")
        return codecs.lookup(name).name.removesuffix("-sig")
    except (LookupError, ValueError):
        raise FourfoldError(
            f"There is no encoding called '{name}'. Try utf-8, utf-16, cp1252 (Western), cp1250 (Central European), "
            "cp1251 (Cyrillic), cp949 (Korean), cp932 (Japanese), gb18030 or cp950 (Chinese)."
        ) from None


def _with_line_feeds(data: bytes) -> bytes:
    if b"\r" not in data:
        return data
    values = np.frombuffer(data, np.uint8)
    if not np.any((values[:-1] == ord("\r")) & (values[1:] != ord("\n"))):
        return data  # both parsers take CR LF as it is
    return re.sub(rb"\r+\n|\r", b"\n", data)
