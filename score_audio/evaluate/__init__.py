"""How well a separator does on multitracks, with a right score and with wrong ones."""
