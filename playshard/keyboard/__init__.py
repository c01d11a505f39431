"""Tell play from typing in a stream of key events, for `record` and `import` alike."""
