"""Finding text and faces in frames, and following text from one frame to the next."""
