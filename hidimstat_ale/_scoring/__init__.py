"""Put effects to use on rows: the terms of each prediction, and a table that stands in for them."""
