"""What the four solutions that borrow a pretrained model have in common. Not a solution itself."""
