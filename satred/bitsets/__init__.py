"""Sets of attributes as integers and bit matrices, and the SIMD operations on them."""
