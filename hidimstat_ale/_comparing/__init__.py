"""Reviews beside one another: how far their curves and their data differ."""
