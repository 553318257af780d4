"""The models that have a name, as model files."""
