"""From words at places on a page, typed or recognised, to paragraphs and table rows in reading order."""
