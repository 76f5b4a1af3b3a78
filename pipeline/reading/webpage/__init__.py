"""HTML as a browser displays it. Nothing that a page links to is fetched."""
