"""What small networks and optical flow see in a frame."""
