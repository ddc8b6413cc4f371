"""From bytes to records of text: decompressing, framing, finding the header, cutting chunks."""
