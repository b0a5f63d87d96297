"""The `bestpoint` command: arguments and printing around the library and `bestpoint.files`."""
