"""Use OBS as the source of a recording's picture.

OBS only captures. It sends its frames, unencoded, to a port on loopback, and from there they are
treated like any grab. So OBS writes no file, and what may not be stored never reaches a disk.
"""
