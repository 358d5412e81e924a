"""A text file as blocks of whole lines, in UTF-8 with `\\n` line ends whatever it was saved in."""

import codecs
import re
import unicodedata
import zlib
from collections.abc import Generator, Iterator

import numpy as np

from sumsq.data.files.file import File
from sumsq.errors import DataError

BLOCK_BYTES = 1 << 22

_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_OTHER_SCRIPTS = ["cp1252", "cp1251", "cp932", "gb18030"]
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{4}")
_UTF8_LETTER = re.compile(rb"\xc3[\x80-\xbf]")


def blocks(file: File) -> Generator[bytes, None, None]:
    """The text in blocks that each end with a line end, cut in the same places on every call."""
    rest = b""
    for raw in _decoded(file):
        text, held = rest + raw, b""
        if b"\r" in text:
            # A final \r may be the first half of \r\n.
            text, held = (text[:-1], b"\r") if text.endswith(b"\r") else (text, b"")
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        end = text.rfind(b"\n") + 1
        rest = text[end:] + held
        if len(rest) > 64 * BLOCK_BYTES:
            raise not_a_table(file)
        if end:
            yield _composed(text[:end])
    if rest := rest.rstrip(b"\r\x1a"):
        yield _composed(rest + b"\n")


def not_a_table(file: File) -> DataError:
    """The error for bytes that are no table at all."""
    return DataError(
        f"{file.name} is not text in a usual encoding, Parquet, a workbook, or an SPSS, Stata or "
        "SAS file. Save it as CSV in UTF-8, or give encoding= if it is text."
    )


def _composed(block: bytes) -> bytes:
    """An accent saved as a character of its own would make a second label that looks the same."""
    # No character below U+0300, whose first byte is 0xCC, combines with another.
    if np.frombuffer(block, np.uint8).max() < 0xCC:
        return block
    text = block.decode()
    composed = unicodedata.normalize("NFC", text)
    return block if composed is text else composed.encode()


def _raw(file: File) -> Iterator[bytes]:
    with file.opened() as stream:
        zipped = stream.read(2) == b"\x1f\x8b"
        stream.seek(0)
        if not zipped:
            yield from iter(lambda: stream.read(BLOCK_BYTES), b"")
            return
        import gzip

        try:
            with gzip.open(stream) as unzipped:
                yield from iter(lambda: unzipped.read(BLOCK_BYTES), b"")
        except (EOFError, zlib.error) as error:
            raise DataError(f"{file.name} is damaged or cut short. Copy it again.") from error


def _decoded(file: File) -> Iterator[bytes]:
    """UTF-8 bytes. ASCII says nothing of the encoding, so the first other block decides it."""
    encoding, decoder = file.encoding, None
    try:
        for raw in _raw(file):
            if encoding is None and raw.isascii() and b"\0" not in raw:
                yield raw
                continue
            encoding = encoding or _encoding(file, raw)
            decoder = decoder or codecs.getincrementaldecoder(encoding)()
            started = decoder.getstate()[0]
            if "\0" in (text := decoder.decode(raw)):
                raise not_a_table(file)
            if encoding == "utf-8" and "\ufeff" not in text:
                # The bytes are right as they are, less any character that is not yet whole.
                yield (started + raw)[: -len(decoder.getstate()[0]) or None]
            else:
                # Files joined end to end leave byte-order marks in the middle.
                yield text.replace("\ufeff", "").encode()
        if decoder:
            yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        raise _undecodable(file, encoding, error) from error


def _encoding(file: File, raw: bytes) -> str:
    if b"\0" not in raw and _is_utf8(raw):
        return "utf-8"
    from charset_normalizer import from_bytes

    sample, candidates = _evidence(raw)
    match = from_bytes(sample, cp_isolation=candidates, threshold=1.0).best()
    if match is None:
        raise not_a_table(file)
    if match.encoding == "cp1252" and _UTF8_LETTER.search(raw):
        # One label in two encodings would become two levels.
        raise DataError(
            f"{file.name} mixes UTF-8 with another encoding. Save all of it as UTF-8, "
            "or give encoding=."
        )
    return match.encoding


def _evidence(raw: bytes) -> tuple[bytes, list[str]]:
    """What to judge the encoding by, and the encodings to choose among.

    A few accents fit almost any encoding, so other scripts need whole words outside ASCII.
    """
    if b"\0" in raw:
        return raw[: 1 << 16], _WIDE
    fields = re.findall(rb'[^\n\r\t,;"]+', raw)
    sample = b" ".join(dict.fromkeys(field for field in fields if not field.isascii()))
    return sample, _OTHER_SCRIPTS if _FOREIGN_WORD.search(sample) else ["cp1252"]


def _is_utf8(raw: bytes) -> bool:
    try:
        codecs.utf_8_decode(raw, "strict", len(raw) < BLOCK_BYTES)
    except UnicodeDecodeError:
        return False
    return True


def _undecodable(file: File, encoding: str | None, error: UnicodeError) -> DataError:
    near = ""
    if isinstance(error, UnicodeDecodeError):
        near = f" near {bytes(error.object[max(error.start - 20, 0) : error.end + 10])!r}"
    return DataError(
        f"{file.name} is not valid {encoding}{near}. Save it as UTF-8, or give the right encoding=."
    )
