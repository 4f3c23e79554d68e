"""The spam filter.

Without the server, each delivery is a process of its own. So the libraries that only some work
needs, on HTML, on text outside ASCII or in bulk, are imported where they are used.
"""
