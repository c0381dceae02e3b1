"""What a command is to make: its inputs and options, checked, and each stage's key."""
