"""Pages and pictures that let a person look at a dataset or at recordings.

`read_dataset` and `read_recordings` read the data, and `as_built` says what a build would make of a
recording. `report` and `view` are the two pages that show it.
"""
