"""Names for the kinds of numpy array. Signals are single precision; geometry and statistics are double."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Spectra = NDArray[np.complex64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
