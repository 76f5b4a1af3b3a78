"""The read side of `citebatch serve`: queries on a publication, and the documents behind it."""
