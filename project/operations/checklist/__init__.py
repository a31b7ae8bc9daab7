"""What is left to do before going live. `setup` prints it, and admins see it."""
