"""How the models that ship with playshard are made. See README.md in this folder."""
