"""Every option, its TOML file, and extension files. These import no heavy library."""
