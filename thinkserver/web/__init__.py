"""The viewer: pages that let a person read the store, served on loopback."""
