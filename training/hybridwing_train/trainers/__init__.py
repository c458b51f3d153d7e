"""The trainers, one to a module, each named after its method."""
