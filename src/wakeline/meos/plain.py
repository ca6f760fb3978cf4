"""Arrow arrays as the plain columns that a worker takes, and back."""

import numpy as np
import pyarrow as pa

from wakeline.meos.protocol import Plain


def to_plain(array: pa.Array) -> Plain:
    """A struct with a null field counts as null."""
    valid = array.is_valid().to_numpy(zero_copy_only=False) if array.null_count else np.ones(len(array), bool)
    if pa.types.is_struct(array.type):
        fields = {field.name: to_plain(child) for field, child in zip(array.type, array.flatten(), strict=True)}
        return Plain(np.logical_and.reduce([valid, *(field.valid for field in fields.values())]), fields=fields)
    if pa.types.is_primitive(array.type):
        numbers = array.fill_null(pa.scalar(0).cast(array.type)) if array.null_count else array
        return Plain(valid, numbers.to_numpy(zero_copy_only=False))
    offsets = np.frombuffer(array.buffers()[1], np.int64, len(array) + 1, 8 * array.offset)
    used = slice(offsets[0], offsets[-1])
    if pa.types.is_large_list(array.type):
        return Plain(valid, to_plain(array.values[used]), offsets - offsets[0])
    return Plain(valid, np.frombuffer(array.buffers()[2] or b"", np.uint8)[used], offsets - offsets[0])


def from_plain(plain: Plain) -> pa.Array:
    buffers, children = [pa.py_buffer(np.packbits(plain.valid, bitorder="little"))], []
    if plain.fields:
        children = [from_plain(field) for field in plain.fields.values()]
        kind = pa.struct({name: child.type for name, child in zip(plain.fields, children, strict=True)})
    elif plain.offsets is None:
        numbers = pa.array(plain.values)
        kind, buffers = numbers.type, [*buffers, numbers.buffers()[1]]
    elif isinstance(plain.values, Plain):
        children = [from_plain(plain.values)]
        kind, buffers = pa.large_list(children[0].type), [*buffers, pa.py_buffer(plain.offsets)]
    else:
        kind, buffers = pa.large_binary(), [*buffers, pa.py_buffer(plain.offsets), pa.py_buffer(plain.values)]
    return pa.Array.from_buffers(kind, len(plain.valid), buffers, children=children)
