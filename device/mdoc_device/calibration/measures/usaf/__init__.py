"""Finding the elements of a USAF 1951 target in a photo, and numbering them."""
