"""What a solve returns, and how it is printed and saved."""
