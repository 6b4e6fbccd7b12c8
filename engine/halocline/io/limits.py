"""The largest inputs that the readers accept. Each is far above real use."""

from halocline.errors import InputError

MAX_CHANNELS = 200_000  # the longest fibres have about 100,000
MAX_SAMPLES = 10**13  # per channel: ten months at 384 kHz
MAX_PING_VALUES = 2**31  # samples x elements in one ping
MAX_FRAME_PIXELS = 2**28  # all the views of one instant: nine of 29 megapixels
MAX_FILES = 100_000
MAX_FOLDER_ENTRIES = 10**6  # with the logs and other side files
MAX_CHUNK_BYTES = 2**30  # HDF5 inflates a whole chunk to serve one sample
MAX_LOADED_BYTES = 2**31  # what has to be read whole: MATLAB v5 files, images, simulator truth
MAX_NESTING = 32
MAX_OBJECTS = 20_000  # groups, datasets and struct fields
MAX_INFLATION = 10_000  # declared bytes over stored bytes, past MAX_CHUNK_BYTES
MAX_TABLE_BYTES = 2**26


def check_limit(count: float, limit: int, what: str) -> None:
    """Refuse `count` of `what`, a plural noun, if it is past `limit`."""
    if count > limit:
        raise InputError(
            f"It has {count:,.0f} {what}; the limit is {limit:,}. "
            "Split the recording, or check that the file is not damaged."
        )
