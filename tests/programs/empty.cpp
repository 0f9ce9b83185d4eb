// For a library that only brings others along.
