"""The penalties. Each is, or bounds, the rate at which the adversary can raise the loss."""
