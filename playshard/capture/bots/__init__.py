"""Record bots that play unattended, in a game engine, in Gymnasium or in any game's window."""
