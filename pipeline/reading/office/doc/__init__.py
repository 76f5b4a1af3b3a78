"""Word 97-2003 files ([MS-DOC])."""
