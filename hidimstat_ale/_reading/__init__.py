"""How results are read, alike by sentences and figures: names, sizes, shapes and subsets."""
