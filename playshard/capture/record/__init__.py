"""Record live play: the screen and the controls, on one clock.

`run` is the command, which opens the devices and steers a `session`. In a session, `intake` takes
the pictures, `inputlog` the inputs, and `spool` writes both to the disk.
"""
