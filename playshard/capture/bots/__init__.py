"""Bots that play unattended: game engines, Gymnasium environments and scripted windows."""
