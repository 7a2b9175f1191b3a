"""Times skep and its peers against a private database server."""
