"""Files of text, pairs and trees, in the formats that people have them."""
