"""`mdoc train`: from a dataset to a model that says whether to refer. Start with run/protocol.py."""
