"""Read fields from a binary stream, raising EOFError if it is truncated."""

from io import BufferedIOBase


def read_exactly(file: BufferedIOBase, byte_count: int) -> bytes:
    content = file.read(byte_count)
    if len(content) != byte_count:
        raise EOFError("the file is truncated")
    return content


def read_until(file: BufferedIOBase, delimiter: bytes) -> bytes:
    """Return the bytes before the next ``delimiter`` byte, and consume it."""
    content = bytearray()
    while (byte := read_exactly(file, 1)) != delimiter:
        content += byte
    return bytes(content)
