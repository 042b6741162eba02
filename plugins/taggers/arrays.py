"""Type aliases for the arrays of the built-in taggers."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bits = NDArray[np.uint64]
Mask = NDArray[np.bool_]

# Arrays with random access during tagging use 32 bits, to reduce CPU cache misses.
# IDs are unsigned, so that Numba omits its check for negative indices.
Ids = NDArray[np.uint32]
Floats32 = NDArray[np.float32]
