"""The spam filter. It imports the standard library alone, and little of that.

Mail arrives one process at a time, so start-up is most of what a delivery costs. That is why
these modules compile few patterns when they load, and import what few messages need on demand.
"""
