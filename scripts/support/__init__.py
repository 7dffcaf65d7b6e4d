"""What the benchmarks and experiments share: the peers, the rivals, and how they are timed."""
