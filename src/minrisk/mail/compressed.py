"""Reading a message or a dump that is kept compressed."""

from importlib import import_module
from io import BufferedIOBase, BytesIO

from minrisk.errors import MinriskError

PACKERS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}  # modules, by first bytes
MAX_MESSAGE_BYTES = 250_000_000
MAX_DUMP_BYTES = 2_000_000_000
_BLOCK_BYTES = 1 << 20


def decompress(file: BufferedIOBase, name: str, most: int) -> BytesIO:
    """All of a file, unpacked if need be to at most `most` bytes."""
    data = file.read()
    packer = next((module for sign, module in PACKERS.items() if data.startswith(sign)), None)
    if packer is None:
        return BytesIO(data)
    plain = BytesIO()
    with import_module(packer).open(BytesIO(data)) as packed:
        try:
            while plain.tell() <= most and (block := packed.read(_BLOCK_BYTES)):
                plain.write(block)
        except MemoryError:
            raise
        except Exception as error:  # each of the modules has errors of its own
            raise MinriskError(f"{name} is compressed, but damaged: {error}.") from None
    if plain.tell() > most:
        raise MinriskError(f"{name} is compressed, and holds over {most / 1e6:,.0f} MB. Unpack it.")
    plain.seek(0)
    return plain
