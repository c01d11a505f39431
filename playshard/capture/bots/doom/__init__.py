"""Record ViZDoom with exact labels from the engine, alone or in a two-player match."""
