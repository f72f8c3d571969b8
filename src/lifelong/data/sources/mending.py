"""JPEG and PNG files that have all their pixels, but something around them that Pillow rejects."""

import re
import zlib

PNG_START, JPEG_START = b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff"
_PNG_END, _JPEG_END = b"\0\0\0\0IEND\xaeB`\x82", b"\xff\xd9"
_NEEDED_CHUNKS, _USEFUL_CHUNKS = (b"IHDR", b"PLTE", b"IDAT"), (b"tRNS", b"eXIf")
_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")  # restart markers are part of a scan
_SCAN, _PROGRESSIVE, _FRAMES = 0xDA, 0xC2, (0xC0, 0xC1, 0xC2)
_NOISE = bytes(range(37, 255, 7))


def mended(content: bytes) -> list[bytes]:
    """Versions of the file, if any. It is whole if they all give the same pixels."""
    if content.startswith(PNG_START):
        return _png(content)
    return _jpeg(content) if content.startswith(JPEG_START) else []


def _png(content: bytes) -> list[bytes]:
    """Without its metadata, whose damage or size a browser overlooks."""
    kept, start = [PNG_START], len(PNG_START)
    while (kind := content[start + 4 : start + 8]).isalpha() and kind != b"IEND":
        chunk = content[start : start + 12 + int.from_bytes(content[start : start + 4])]
        intact = zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])
        if kind in _NEEDED_CHUNKS and not intact:
            return []
        if kind in _NEEDED_CHUNKS + _USEFUL_CHUNKS and intact:
            kept.append(chunk)
        start += len(chunk)
    return [b"".join([*kept, _PNG_END])]


def _jpeg(content: bytes) -> list[bytes]:
    """Ended after its last scan, where some phones write a trailer or nothing.

    libjpeg makes up whatever a scan lacks. So one version goes on with zeros and others with noise,
    which changes the pixels only if the file is cut short.
    """
    position, scanned, progressive = 2, False, False
    unfinished: set[int] = set()  # the colour components whose last scan is yet to come
    while found := _MARKER.search(content, position):
        kind, start = found[0][1], found.end()
        if scanned and not unfinished:
            break
        position = start + int.from_bytes(content[start : start + 2])
        header = content[start:position]
        if kind in _FRAMES:
            progressive, unfinished = kind == _PROGRESSIVE, set(header[8::3])
        elif kind == _SCAN and len(header) >= 8:
            # Its header ends with its last coefficient, and the bits that later scans will add.
            scanned = True
            if not progressive or (header[-2] == 63 and not header[-1] & 0xF):
                unfinished -= set(header[3:-3:2])
    if unfinished or not scanned:
        return []
    pixels = content[: found.start()] if found else content.rstrip(b"\xff")
    # libjpeg reads on after a restart marker 3 to 5 away from the one it expects: one of these.
    noises = [_NOISE + bytes([0xFF, marker]) + _NOISE for marker in (0xD0, 0xD3, 0xD6)]
    return [pixels + filler + _JPEG_END for filler in (bytes(32), *noises)]
