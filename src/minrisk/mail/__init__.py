"""The spam filter.

Without the server, each delivery is a process of its own. So the libraries that only some messages
need, for HTML and for text outside ASCII, are imported where they are used.
"""
