"""Read the action logs that users bring. Tables go in, and series on the video's clock come out.

`sheet` reads a file's cells, and `table` brings any layout into one column for each value.
`columns` finds the channels and their kinds, `placing` and `clock` time the rows, and `action_log`
puts all that together.
"""
