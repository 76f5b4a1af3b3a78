"""Lock, metadata and system files, which are neither documents nor gaps."""

import re

_IGNORED_NAME = re.compile(
    r"""
    ~\$.* | \.~lock\..*\# | ~WR[LDFS].*\.tmp | \..*\.sw[op] | \.\#.*       # locks of Office, LibreOffice and editors
    | \._.* | \.DS_Store | __MACOSX | Icon\r | \.localized | \.AppleDouble | \.Spotlight-V100 | \.fseventsd
    | \.TemporaryItems | \.Trash(?:es|-\d+)?
    | Thumbs\.db | ehthumbs\.db | desktop\.ini | \$RECYCLE\.BIN | System\ Volume\ Information | .*Zone\.Identifier
    | \.directory | lost\+found | @eaDir | \.dropbox(?:\.cache|\.attr)? | \.stfolder | \.ipynb_checkpoints
    | \.git(?:keep|ignore|attributes)? | \.keep | \.hg | \.svn
    | \.citebatch
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_ignored(name: str) -> bool:
    """`name` is a file's name, or its path under the collection or archive that holds it."""
    return any(map(_IGNORED_NAME.fullmatch, name.split("/")))
